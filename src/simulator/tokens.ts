import type { LRUCache } from "lru-cache";
import { digest, isObject } from "./values.ts";

export const charactersPerToken = 4;
const mediaCharacters = 258 * charactersPerToken;
const unbilled = new Set([
  "signature",
  "thoughtSignature",
  "encrypted_content",
  "cache_control",
  "type",
  "id",
  "status",
]);

/** A token is four characters of content, and a picture or document is 258 of them. */
export function countTokens(value: unknown): number {
  return Math.ceil(characters(value) / charactersPerToken);
}

/** Each segment is rounded up by itself, as in a prompt. */
export function sumTokens(segments: unknown[]): number {
  return segments.reduce((sum: number, segment) => sum + countTokens(segment), 0);
}

function characters(value: unknown): number {
  if (typeof value === "string") return value.startsWith("data:") ? mediaCharacters : value.length;
  if (Array.isArray(value)) return value.reduce((sum: number, item) => sum + characters(item), 0);
  if (!isObject(value)) return value === undefined || value === null ? 0 : 1;
  if (value.type === "base64" || (value.mimeType && value.data)) return mediaCharacters;
  let sum = 0;
  for (const key in value) if (!unbilled.has(key)) sum += characters(value[key]);
  return sum;
}

export interface Prefix {
  key: string;
  tokens: number;
}

/** The prompt up to and including each of its segments. */
export function prefixes(segments: unknown[], scope: unknown, before: Prefix = { key: "", tokens: 0 }): Prefix[] {
  let key = digest(scope, before.key);
  let { tokens } = before;
  return segments.map((segment) => {
    key = digest(segment, key);
    tokens += countTokens(segment);
    return { key, tokens };
  });
}

/** Each cached prefix, with its lifetime in milliseconds. */
export type PrefixCache = LRUCache<string, number>;

const implicitLifetime = 30 * 60_000;

/** Caching that needs no markers: returns the tokens of the longest prefix seen before, and remembers this prompt. */
export function cacheImplicitly(cache: PrefixCache, prompt: Prefix[], minimum: number): number {
  const eligible = prompt.filter(({ tokens }) => tokens >= minimum);
  const read = eligible.findLast(({ key }) => cache.has(key))?.tokens ?? 0;
  for (const { key } of eligible) cache.set(key, implicitLifetime, { ttl: implicitLifetime });
  return read;
}
