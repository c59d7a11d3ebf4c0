/** A shorter text is as quickly written anew. */
const SHORTEST = 512;
/** No format puts a text deeper than this, and looking further would let the work grow with the nesting. */
const DEEPEST = 8;
/** A text of this length is most likely a picture or a document in base64. */
const HUGE = 2 ** 20;
const NEEDS_ESCAPING = /[^ !#-[\]-~]/;

/**
 * The long texts of a request, each with the JSON that it came as. Most of an agent's history is tool results, which
 * cross unchanged, and copying their bytes is many times quicker than escaping and encoding them again.
 */
export class LongTexts {
  /** By length, which is far cheaper to look up than the text. Of two that are as long, one is simply not known. */
  private readonly known = new Map<number, { text: string; json: Buffer }>();
  private readonly mayBeHuge: boolean;

  constructor(bodyBytes = 0) {
    this.mayBeHuge = bodyBytes >= HUGE;
  }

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
    if (this.known.size === 0 && !this.mayBeHuge) return false;
    return findText(value, (text) => text.length >= HUGE || this.jsonOf(text) !== undefined) !== undefined;
  }
}

/** Such a text needs only quotes around it. `JSON.stringify` would copy it twice, a character at a time. */
export function isHugeAndPlain(text: string): boolean {
  return text.length >= HUGE && !NEEDS_ESCAPING.test(text);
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
