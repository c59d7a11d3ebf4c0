import { invalidRequest } from "./errors.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "./json.ts";

const DEEPEST_NESTING = 128;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
const OPENING_BRACKET = 0x5b;
const CLOSING_BRACKET = 0x5d;
const SEPARATOR = 0x2c;
const ZERO = 0x30;
const NINE = 0x39;
const SMALL_E = 0x65;
const CAPITAL_E = 0x45;
/** A double holds any number of this many digits. */
const SAFE_DIGITS = 15;
const decoder = new TextDecoder("utf-8", { fatal: true });

/** Where a top-level member lies, from its name to the comma or brace after its value. */
interface Span {
  start: number;
  end: number;
}

/** A JSON object with the bytes that it came from, so that it can be passed on with only some members changed. */
export class JsonDocument {
  readonly value: JsonObject;
  readonly bytes: Buffer;
  private readonly members = new Map<string, Span>();
  private hasLongNumbers = false;

  /** Throws a 400 unless the bytes are one JSON object, within the nesting limit and with no member named twice. */
  constructor(bytes: Buffer) {
    let value: unknown;
    try {
      this.bytes = bytes;
      const text = decoder.decode(bytes);
      const spans = this.scan(text);
      value = parseJson(text, this.hasLongNumbers);
      this.findMembers(text, spans);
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
      if (run) pieces.push(pieces.length ? COMMA : OPEN, this.bytes.subarray(run.start, run.end));
      run = undefined;
    };
    const write = (name: string) => {
      if (changes[name] === undefined) return;
      pieces.push(pieces.length ? COMMA : OPEN, Buffer.from(`${JSON.stringify(name)}:${stringifyJson(changes[name])}`));
    };
    if (Object.keys(changes).length === 0) return [this.bytes.subarray(this.bytes.indexOf(OPENING_BRACE))];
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

  /** Counts the spans in bytes, since the text can be twice their size and is not kept. */
  private findMembers(text: string, spans: Span[]): void {
    const { bytes, members } = this;
    let shift = bytes.indexOf(OPENING_BRACE) - text.indexOf("{");
    for (const span of spans) {
      const name: string = JSON.parse(text.slice(span.start, endOfString(text, span.start) + 1));
      // Parsers disagree on which of the two counts, so the provider might read what the gateway did not check.
      if (members.has(name)) throw invalidRequest(name.slice(0, 100), "appears twice in the body.");
      const start = span.start + shift;
      // A large member is quicker to measure by what follows it.
      const end =
        span.end - span.start > text.length / 2
          ? bytes.length - Buffer.byteLength(text.slice(span.end))
          : start + Buffer.byteLength(text.slice(span.start, span.end));
      members.set(name, { start, end });
      shift = end - span.end;
    }
  }

  /** Checks the nesting, and gives the top-level members' spans in characters. */
  private scan(text: string): Span[] {
    const spans: Span[] = [];
    let depth = 0;
    let digits = 0;
    let start: number | undefined;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) {
        if (depth === 1) start ??= index;
        index = endOfString(text, index);
      } else if (code === OPENING_BRACE || code === OPENING_BRACKET) {
        if (depth === 0 && code === OPENING_BRACKET) throw invalidRequest("", "The body must be a JSON object.");
        if (++depth > DEEPEST_NESTING) {
          throw invalidRequest("", `The body is nested over ${DEEPEST_NESTING} levels deep.`);
        }
      } else if (code === CLOSING_BRACE || code === CLOSING_BRACKET || code === SEPARATOR) {
        if (depth === 1 && start !== undefined) {
          spans.push({ start, end: index });
          start = undefined;
        }
        if (code !== SEPARATOR) depth--;
        digits = 0;
      } else if (code >= ZERO && code <= NINE) {
        if (++digits > SAFE_DIGITS) this.hasLongNumbers = true;
      } else if (digits > 0 && (code === SMALL_E || code === CAPITAL_E)) this.hasLongNumbers = true;
    }
    return spans;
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
