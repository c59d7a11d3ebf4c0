// Finds where the parts of a JSON object lie in its bytes, without reading them. Only parsing tells whether it is valid.
import { invalidRequest } from "./errors.ts";

const DEEPEST_NESTING = 128;
/** A list counts as long from this many bytes on, unless its items are so small that it is quicker read whole. */
const SHORTEST_LONG_LIST = 4096;
const SMALLEST_MEAN_ITEM = 128;
/** A double holds any number of this many digits. */
const SAFE_DIGITS = 15;
/** V8 asks the system for fresh memory for each string of twice this size. */
const WINDOW_BYTES = 64 * 1024;

const NO_SPAN: Span = { start: 0, end: 0 };

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
const OPENING_BRACKET = 0x5b;
const CLOSING_BRACKET = 0x5d;
const COMMA = 0x2c;
const ZERO = 0x30;
const NINE = 0x39;
const SMALL_E = 0x65;
const CAPITAL_E = 0x45;

export interface Span {
  start: number;
  end: number;
}

/** A top-level member, from its name to the comma or brace after its value. */
export interface Member extends Span {
  nameEnd: number;
  /** Only for a long list of large items, such as a history. */
  list: List | undefined;
}

export interface Item extends Span {
  longestString: Span;
}

export interface Outline {
  members: Member[];
  hasLongNumbers: boolean;
}

/** Throws a 400 for a list, and for what is nested too deeply. */
export function outlineOf(bytes: Buffer): Outline {
  const stringEnds = new StringEnds(bytes);
  const outline: Outline = { members: [], hasLongNumbers: false };
  let member: Member | undefined;
  let list: List | undefined;
  let depth = 0;
  let digits = 0;
  for (let index = 0; index < bytes.length; index++) {
    const code = bytes[index] ?? 0;
    if (code === QUOTE) {
      const start = index;
      index = stringEnds.after(index);
      if (depth === 1) member ??= { start, nameEnd: index + 1, end: index, list: undefined };
      else list?.noteString(start, index + 1);
    } else if (code === OPENING_BRACE || code === OPENING_BRACKET) {
      if (++depth > DEEPEST_NESTING)
        throw invalidRequest("", `The body is nested over ${DEEPEST_NESTING} levels deep.`);
      if (depth > 2 || code === OPENING_BRACE) continue;
      if (depth === 1 && outline.members.length === 0) throw invalidRequest("", "The body must be a JSON object.");
      list = new List(index);
    } else if (code === CLOSING_BRACE || code === CLOSING_BRACKET || code === COMMA) {
      if (depth === 2 && list) {
        list.endItem(index);
        if (code !== COMMA && member && list.isLong) member.list = list;
        if (code !== COMMA || list.hasSmallItems) list = undefined;
      } else if (depth === 1 && member) {
        member.end = index;
        outline.members.push(member);
        member = undefined;
      }
      if (code !== COMMA) depth--;
      digits = 0;
    } else if (code >= ZERO && code <= NINE) {
      if (++digits > SAFE_DIGITS) outline.hasLongNumbers = true;
    } else if (digits > 0 && (code === SMALL_E || code === CAPITAL_E)) outline.hasLongNumbers = true;
  }
  return outline;
}

/** What lies between a list's brackets. */
class List implements Span {
  readonly items: Item[] = [];
  readonly start: number;
  end: number;
  private longestString = NO_SPAN;

  constructor(bracket: number) {
    this.start = bracket + 1;
    this.end = bracket;
  }

  get isLong(): boolean {
    return this.items.length > 1 && this.end - this.start >= SHORTEST_LONG_LIST;
  }

  get hasSmallItems(): boolean {
    return this.items.length * SMALLEST_MEAN_ITEM > Math.max(this.end - this.start, SHORTEST_LONG_LIST);
  }

  noteString(start: number, end: number): void {
    if (end - start > this.longestString.end - this.longestString.start) this.longestString = { start, end };
  }

  endItem(end: number): void {
    this.items.push({ start: this.end + 1, end, longestString: this.longestString });
    this.end = end;
    this.longestString = NO_SPAN;
  }
}

/** Searches a window of the bytes as text, one character for each, which is much quicker than searching a buffer. */
class StringEnds {
  private readonly bytes: Buffer;
  private window = "";
  private windowStart = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  /** The position of the quote that closes this one. Each call must ask about a later string than the last. */
  after(opening: number): number {
    const { bytes } = this;
    let from = opening + 1;
    while (from < bytes.length) {
      const found = this.window.indexOf('"', from - this.windowStart);
      if (found < 0) {
        from = this.windowStart = Math.max(from, this.windowStart + this.window.length);
        this.window = bytes.toString("latin1", from, from + WINDOW_BYTES);
        continue;
      }
      const quote = this.windowStart + found;
      let before = quote - 1;
      while (bytes[before] === BACKSLASH) before--;
      if ((quote - before) % 2 === 1) return quote;
      from = quote + 1;
    }
    return bytes.length;
  }
}
