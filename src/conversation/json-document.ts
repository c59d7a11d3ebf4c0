import { invalidRequest } from "./errors.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "./json.ts";

export const DEEPEST_NESTING = 128;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Where a top-level member lies in the text, from its name to the comma or brace after its value. */
interface Span {
  start: number;
  end: number;
}

/** A JSON object with the bytes that it came from, so that it can be passed on with only some members changed. */
export class JsonDocument {
  readonly value: JsonObject;
  readonly bytes: Buffer;
  private readonly text: string;
  private readonly members = new Map<string, Span>();
  private hasLongNumbers = false;

  /** Throws a 400 unless the bytes are one JSON object, within the nesting limit and with no member named twice. */
  constructor(bytes: Buffer) {
    let value: unknown;
    try {
      this.bytes = bytes;
      this.text = decoder.decode(bytes);
      this.scan();
      value = parseJson(this.text, this.hasLongNumbers);
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof TypeError)) throw error;
      throw invalidRequest("", `The body is not valid JSON: ${error.message}.`);
    }
    if (!isObject(value)) throw invalidRequest("", "The body must be a JSON object.");
    this.value = value;
  }

  /** The original bytes with these members replaced or added. An undefined member is removed. */
  patched(changes: JsonObject): Buffer[] {
    const pieces: Buffer[] = [];
    let run: Span | undefined;
    const endRun = () => {
      if (run)
        pieces.push(pieces.length ? COMMA : OPEN, this.bytes.subarray(this.byteAt(run.start), this.byteAt(run.end)));
      run = undefined;
    };
    const write = (name: string) => {
      if (changes[name] === undefined) return;
      pieces.push(pieces.length ? COMMA : OPEN, Buffer.from(`${JSON.stringify(name)}:${stringifyJson(changes[name])}`));
    };
    if (Object.keys(changes).length === 0) return [this.bytes.subarray(this.bytes.indexOf("{"))];
    for (const [name, span] of this.members) {
      if (Object.hasOwn(changes, name)) {
        endRun();
        write(name);
      } else run = { start: run?.start ?? span.start, end: span.end };
    }
    endRun();
    for (const name in changes) if (!this.members.has(name)) write(name);
    return pieces.length ? [...pieces, CLOSE] : [OPEN, CLOSE];
  }

  /** Counts from the nearer end, since the members that change are small and lie beside one large one. */
  private byteAt(offset: number): number {
    const { text, bytes } = this;
    if (offset > text.length / 2) return bytes.length - Buffer.byteLength(text.slice(offset));
    return bytes.indexOf("{") - text.indexOf("{") + Buffer.byteLength(text.slice(0, offset));
  }

  private scan(): void {
    const { text } = this;
    let depth = 0;
    let digits = 0;
    let member: Span | undefined;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) {
        const end = endOfString(text, index);
        if (depth === 1 && !member) member = this.addMember(index, end);
        index = end;
      } else if (code === 0x7b || code === 0x5b) {
        if (depth === 0 && code === 0x5b) throw invalidRequest("", "The body must be a JSON object.");
        if (++depth > DEEPEST_NESTING)
          throw invalidRequest("", `The body is nested over ${DEEPEST_NESTING} levels deep.`);
      } else if (code === 0x7d || code === 0x5d || code === 0x2c) {
        if (depth === 1 && member) {
          member.end = index;
          member = undefined;
        }
        if (code !== 0x2c) depth--;
        digits = 0;
      } else if (code >= 0x30 && code <= 0x39) {
        if (++digits > 15) this.hasLongNumbers = true;
      } else if ((code | 0x20) === 0x65 && digits > 0) this.hasLongNumbers = true;
    }
  }

  private addMember(start: number, nameEnd: number): Span {
    const written = this.text.slice(start + 1, nameEnd);
    const name: string = written.includes("\\") ? JSON.parse(`"${written}"`) : written;
    // Parsers disagree on which of the two counts, so the provider might read what the gateway did not check.
    if (this.members.has(name)) throw invalidRequest(name.slice(0, 100), "appears twice in the body.");
    const span = { start, end: nameEnd };
    this.members.set(name, span);
    return span;
  }
}

const OPEN = Buffer.from("{");
const COMMA = Buffer.from(",");
const CLOSE = Buffer.from("}");

function endOfString(text: string, opening: number): number {
  let quote = text.indexOf('"', opening + 1);
  while (quote > 0) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote;
    quote = text.indexOf('"', quote + 1);
  }
  return text.length;
}
