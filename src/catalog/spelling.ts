// The many ways in which vendors, clouds and resellers write one model's name.

const PATH = /^.*\//;
const BEDROCK_PREFIX = /^(?:[a-z-]+\.)?(?:anthropic|openai|google|deepseek|mistral)\./;
const BEDROCK_SUFFIX = /-v1$|-v\d:\d$/;
const VERSION_FIRST = /^claude-(\d(?:-\d)?)-([a-z]+)/;
const DATE = /-(?:20\d{6}|20\d\d-\d\d-\d\d)$/;
const VERSIONED = /^(claude|gpt|gemini)((?:-[a-z]+)?)-(\d{1,2})(?:-(\d))?((?:-[a-z]+){0,3})$/;

/** The same text for `claude-haiku-4.5-20251001`, `claude-haiku-4-5@20251001` and Bedrock's id for that model. */
export function plainName(id: string): string {
  return id
    .toLowerCase()
    .replace(PATH, "")
    .replace(BEDROCK_PREFIX, "")
    .replace(BEDROCK_SUFFIX, "")
    .replace(/[.@]/g, "-")
    .replace(VERSION_FIRST, "claude-$2-$1");
}

export function withoutDate(name: string): string {
  return name.replace(DATE, "");
}

export interface Lineage {
  brand: string;
  /** The name without its version, such as `claude-opus` or `gpt-sol`. */
  line: string;
  version: number;
}

export function lineageOf(id: string): Lineage | undefined {
  const match = VERSIONED.exec(withoutDate(plainName(id)));
  if (!match) return undefined;
  const [, brand = "", before, major, minor = "0", after] = match;
  if (before && brand !== "claude") return undefined;
  return { brand, line: `${brand}${before}${after}`, version: Number(`${major}.${minor}`) };
}
