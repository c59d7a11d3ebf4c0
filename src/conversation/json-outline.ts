// Finds where the parts of a JSON object lie in its bytes, without reading them. Only parsing tells whether it is valid.
import { invalidRequest } from "./errors.ts";

const DEEPEST_NESTING = 128;
/** A list counts as long from this many bytes on, unless its items are so small that it is quicker read whole. */
const SHORTEST_LONG_LIST = 4096;
const SMALLEST_MEAN_ITEM = 128;
/** A double holds any number of this many digits. */
const SAFE_DIGITS = 15;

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
  list: LongList | undefined;
}

/** What lies between a list's brackets. */
export interface LongList extends Span {
  items: Item[];
}

export interface Item extends Span {
  longestString: Span;
}

export interface Outline {
  members: Member[];
  hasLongNumbers: boolean;
}

const NO_SPAN: Span = { start: 0, end: 0 };

/** Throws a 400 for a list, and for what is nested too deeply. */
export function outlineOf(bytes: Buffer): Outline {
  // One character for each byte, since a string is much quicker to search than a buffer.
  const text = bytes.toString("latin1");
  const outline: Outline = { members: [], hasLongNumbers: false };
  let member: Member | undefined;
  let list: LongList | undefined;
  let longestString = NO_SPAN;
  let depth = 0;
  let digits = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) {
      const start = index;
      index = endOfString(text, index);
      if (depth === 1) member ??= { start, nameEnd: index + 1, end: index, list: undefined };
      else if (list && index - start > longestString.end - longestString.start)
        longestString = { start, end: index + 1 };
    } else if (code === OPENING_BRACE || code === OPENING_BRACKET) {
      if (++depth > DEEPEST_NESTING)
        throw invalidRequest("", `The body is nested over ${DEEPEST_NESTING} levels deep.`);
      if (depth > 2 || code === OPENING_BRACE) continue;
      if (depth === 1 && outline.members.length === 0) throw invalidRequest("", "The body must be a JSON object.");
      list = { start: index + 1, end: index, items: [] };
      longestString = NO_SPAN;
    } else if (code === CLOSING_BRACE || code === CLOSING_BRACKET || code === COMMA) {
      if (depth === 2 && list) {
        const count = list.items.push({ start: list.end + 1, end: index, longestString });
        longestString = NO_SPAN;
        list.end = index;
        const size = index - list.start;
        const hasLargeItems = count * SMALLEST_MEAN_ITEM <= Math.max(size, SHORTEST_LONG_LIST);
        if (code !== COMMA && member && size >= SHORTEST_LONG_LIST && count > 1) member.list = list;
        if (code !== COMMA || !hasLargeItems) list = undefined;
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
