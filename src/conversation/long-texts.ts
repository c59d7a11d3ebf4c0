/** A shorter text is as quickly written anew. */
const SHORTEST = 512;
/** No format puts a text deeper than this, and looking further would let the work grow with the nesting. */
const DEEPEST = 8;

/**
 * The long texts of a request, each with the JSON that it came as. Most of an agent's history is tool results, which
 * cross unchanged, and copying their bytes is many times quicker than escaping and encoding them again.
 */
export class LongTexts {
  /** By length, which is far cheaper to look up than the text. Of two that are as long, one is simply not known. */
  private readonly known = new Map<number, { text: string; json: Buffer }>();

  /** `json` is one of the strings in `item`, and `otherBytes` is the size of all the rest. */
  note(item: unknown, json: Buffer, otherBytes: number): void {
    // A text that the rest is too small to hold can only have come from this string.
    const text = findText(item, (each) => each.length > otherBytes);
    if (text) this.known.set(text.length, { text, json });
  }

  jsonOf(text: string): Buffer | undefined {
    const entry = this.known.get(text.length);
    return entry?.text === text ? entry.json : undefined;
  }

  areIn(value: unknown): boolean {
    return this.known.size > 0 && findText(value, (text) => this.jsonOf(text) !== undefined) !== undefined;
  }
}

function findText(value: unknown, isWanted: (text: string) => boolean, levels = DEEPEST): string | undefined {
  if (typeof value === "string") return value.length >= SHORTEST && isWanted(value) ? value : undefined;
  if (typeof value !== "object" || value === null || levels === 0) return undefined;
  for (const member of Array.isArray(value) ? value : Object.values(value)) {
    const found = findText(member, isWanted, levels - 1);
    if (found) return found;
  }
  return undefined;
}
