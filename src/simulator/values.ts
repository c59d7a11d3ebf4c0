import { createHash, randomBytes } from "node:crypto";

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Nothing, one or many, as an array. */
export function list<T>(value: T | T[] | null | undefined): T[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value : [value];
}

type WithType<T, K> = T extends { type: infer Type } ? ([Type & K] extends [never] ? never : T) : never;

/** The members of a union that have the given `type`. */
export function ofType<T extends { type?: unknown }, const K extends T["type"]>(items: T[], ...types: K[]) {
  return items.filter((item): item is WithType<T, K> => types.includes(item.type as K));
}

/** The text of a content field: a string, or parts of which some have `text`. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return list(content)
    .map((part) => isObject(part) && part.text)
    .filter((text) => typeof text === "string")
    .join("\n");
}

export function firstRepeated<T>(values: T[]): T | undefined {
  const seen = new Set<T>();
  return values.find((value) => seen.size === seen.add(value).size);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function newId(prefix: string, length = 24): string {
  return prefix + randomBytes(length).toString("hex").slice(0, length);
}

export function unixTime(): number {
  return Math.floor(Date.now() / 1000);
}

/** Splits text as a model streams it: a few characters at a time. */
export function pieces(text: string): string[] {
  return text.match(/.{1,12}/gsu) ?? [];
}

/** Extends a running digest. Key order, nulls and cache markers make no difference. */
export function digest(value: unknown, before = ""): string {
  const canonical = JSON.stringify(value ?? null, (_, inner) => {
    if (!isObject(inner)) return inner;
    const entries = Object.entries(inner).filter(([key, field]) => field !== null && key !== "cache_control");
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
  return createHash("sha256").update(before).update(canonical).digest("base64url").slice(0, 22);
}

/** Looks a model up in a table whose keys are patterns for the start of its id. The first match wins. */
export function modelTable<T>(rows: Record<string, T>, unknown: T): (id: string) => T {
  const patterns = Object.entries(rows).map(([pattern, row]) => ({ pattern: new RegExp(`^(${pattern})`), row }));
  return (id) => patterns.find(({ pattern }) => pattern.test(id))?.row ?? unknown;
}
