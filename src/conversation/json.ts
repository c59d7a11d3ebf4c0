import { randomUUID } from "node:crypto";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

// JSON.parse rounds long numbers such as 64-bit ids, and Node 20 cannot write raw JSON. So they cross as marked strings.
let secretMark: string | undefined;
const mark = () => (secretMark ??= `exact-${randomUUID()}:`);
const LONG_NUMBER = /[:,[]\s*(-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})[\d.eE+-]*)/g;
const STRING_EDGE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** Writing JSON is recursive, so a deeper value could be read and never sent on. */
const DEEPEST_PARSED = 512;
let wroteExactNumber = false;

/** A JSON number that a double cannot hold. */
export class ExactNumber {
  readonly literal: string;

  constructor(literal: string) {
    this.literal = literal;
  }

  toJSON(): string {
    wroteExactNumber = true;
    return mark() + this.literal;
  }
}

/** Like `JSON.parse`, but no number is rounded. */
export function parseJson(text: string, mayHaveLongNumbers = true): unknown {
  // Parsing the original first keeps the mark out of syntax errors, and out of names.
  const rounded: unknown = JSON.parse(text);
  if (!mayHaveLongNumbers || (typeof rounded !== "number" && !mayBeRounded(text))) return rounded;
  if (isDeeperThan(DEEPEST_PARSED, rounded)) throw new SyntaxError("nested too deeply");
  let inString = false;
  const marked = text.replace(STRING_EDGE_OR_NUMBER, (token) => {
    if (token === '"') inString = !inString;
    return inString || !wouldBeRounded(token) ? token : `"${mark()}${token}"`;
  });
  if (marked.length === text.length) return rounded;
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(mark()) ? new ExactNumber(value.slice(mark().length)) : value,
  );
}

/** A quick look that does not tell strings from the rest. Most long numbers fit a double after all. */
function mayBeRounded(text: string): boolean {
  LONG_NUMBER.lastIndex = 0;
  for (let found = LONG_NUMBER.exec(text); found; found = LONG_NUMBER.exec(text)) {
    if (wouldBeRounded(found[1] ?? "")) return true;
  }
  return false;
}

function wouldBeRounded(token: string): boolean {
  if (!NUMBER.test(token)) return false;
  const value = Number(token);
  if (String(value) === token) return false;
  if (/^-?\d+$/.test(token)) return !Number.isSafeInteger(value);
  const significantDigits = token.replace(/[eE].*|\D/g, "").replace(/^0+/, "").length;
  return significantDigits > 17 || !Number.isFinite(value) || (value === 0 && significantDigits > 0);
}

/** Like `JSON.stringify`, with each `ExactNumber` as it was read. */
export function stringifyJson(value: unknown, indent?: number): string {
  wroteExactNumber = false;
  const text = JSON.stringify(value, undefined, indent);
  return wroteExactNumber ? text.replace(new RegExp(`"${mark()}([-+.eE0-9]+)"`, "g"), "$1") : text;
}

/** The object in `text`, or undefined where it holds anything else. */
export function parseObject(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    const isTooDeep = text.length > 2 * DEEPEST_PARSED && isDeeperThan(DEEPEST_PARSED, value);
    return isObject(value) && !isTooDeep ? value : undefined;
  } catch {
    return undefined;
  }
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (isDeeperThan(levels - 1, child)) return true;
  }
  return false;
}

/** The object, or undefined where none of its members has a value, so that it is left out of the JSON. */
export function unlessEmpty<T extends object>(object: T): T | undefined {
  for (const key in object) if (object[key] !== undefined) return object;
  return undefined;
}
