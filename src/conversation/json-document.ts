import { isUtf8 } from "node:buffer";
import { type GatewayError, invalidRequest } from "./errors.ts";
import { isObject, type JsonObject, parseJson, stringifyJson } from "./json.ts";
import { type Item, type Member, type Outline, outlineOf, type Span } from "./json-outline.ts";
import { LongTexts } from "./long-texts.ts";
import { asObject } from "./loose.ts";

const OPEN = Buffer.from("{");
const COMMA = Buffer.from(",");
const CLOSE = Buffer.from("}");
const BYTE_ORDER_MARK = Buffer.from("\uFEFF");

/** A JSON object with the bytes that it came from, so that it can be passed on with only some members changed. */
export class JsonDocument {
  readonly value: JsonObject;
  readonly bytes: Buffer;
  readonly longTexts: LongTexts;
  private readonly outline: Outline;

  /** Throws a 400 unless the bytes are one JSON object, within the nesting limit and with no member named twice. */
  constructor(bytes: Buffer) {
    if (!isUtf8(bytes)) throw invalidRequest("", "The body is not valid JSON: it must be encoded as UTF-8.");
    const isMarked = BYTE_ORDER_MARK.every((byte, index) => bytes[index] === byte);
    this.bytes = isMarked ? bytes.subarray(BYTE_ORDER_MARK.length) : bytes;
    this.longTexts = new LongTexts(bytes.length);
    this.outline = outlineOf(this.bytes);
    try {
      this.value = this.parse();
    } catch (error) {
      throw error instanceof SyntaxError ? this.locate(error) : error;
    }
    if (Object.keys(this.value).length < this.outline.members.length) this.refuseRepeatedName();
  }

  /** The original bytes with these members replaced or added. An undefined member is removed. */
  patched(changes: JsonObject): Buffer[] {
    if (Object.keys(changes).length === 0) return [this.bytes];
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
    for (const member of this.outline.members) {
      const name = this.nameOf(member);
      if (Object.hasOwn(changes, name)) {
        endRun();
        write(name);
      } else run = { start: run?.start ?? member.start, end: member.end };
    }
    endRun();
    for (const name in changes) if (!Object.hasOwn(this.value, name)) write(name);
    return pieces.length ? [...pieces, CLOSE] : [OPEN, CLOSE];
  }

  /**
   * A long history is read turn by turn, and the rest of the body around its empty list. As one string it
   * would all take two bytes a character, and far longer to decode, if a single character needed them.
   */
  private parse(): JsonObject {
    const { bytes, outline } = this;
    let rest = "";
    let position = 0;
    for (const { list } of outline.members) {
      if (!list) continue;
      rest += bytes.toString("utf8", position, list.start);
      position = list.end;
    }
    const value = parseJson(rest + bytes.toString("utf8", position), outline.hasLongNumbers);
    if (!isObject(value)) throw invalidRequest("", "The body must be a JSON object.");
    for (const member of outline.members) {
      if (member.list) value[this.nameOf(member)] = member.list.items.map((item) => this.parseItem(item));
    }
    return value;
  }

  private parseItem({ start, end, longestString }: Item): unknown {
    const item = parseJson(this.bytes.toString("utf8", start, end), this.outline.hasLongNumbers);
    const size = longestString.end - longestString.start;
    const otherBytes = end - start - size;
    if (size > otherBytes)
      this.longTexts.note(item, this.bytes.subarray(longestString.start, longestString.end), otherBytes);
    return item;
  }

  /** A position within one part would mislead, so the whole body is parsed for the message. */
  private locate(fault: unknown): GatewayError {
    try {
      JSON.parse(this.bytes.toString());
    } catch (error) {
      fault = error;
    }
    return invalidRequest("", `The body is not valid JSON: ${asObject(fault).message}.`);
  }

  /** Parsers disagree on which of the two counts, so the provider might read what the gateway did not check. */
  private refuseRepeatedName(): void {
    const seen = new Set<string>();
    for (const member of this.outline.members) {
      const name = this.nameOf(member);
      if (seen.has(name)) throw invalidRequest(name.slice(0, 100), "appears twice in the body.");
      seen.add(name);
    }
  }

  private nameOf({ start, nameEnd }: Member): string {
    return JSON.parse(this.bytes.toString("utf8", start, nameEnd));
  }
}
