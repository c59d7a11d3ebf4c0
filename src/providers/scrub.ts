import type { ProviderSettings } from "../settings/schema.ts";
import type { Platform } from "./platform.ts";

const HIDDEN = "[hidden]";
/** Shorter values are placeholders, and hiding them would garble every message. */
const SHORTEST_SECRET = 4;
/** What people give a server that wants no key. */
const PLACEHOLDER =
  /^(?:empty|none|null|blank|dummy|fake|placeholder|unused|ignored|anything|local|ollama|vllm|lm-?studio|no[-_ ]?key|not[-_ ](?:needed|required|used))$/i;
const PUBLIC_HEADER = /^(?:anthropic-(?:beta|version)|openai-beta|user-agent|accept|content-type)$/i;

const SECRET_SHAPES = new RegExp(
  [
    // A half-masked key, as providers quote one that they refuse.
    /(?<![\w*-])[\w-]{0,40}\*{4,}[\w*-]*/,
    /\b(?:sk|gsk|xai|pk|rk)[-_][\w-]{0,40}(?:\.{3}|\u2026|\*)[\w*-]*/,
    /\b(?:sk-|gsk_|xai-|AIza|AKIA|ASIA|ABSK|ya29\.|eyJ)[\w.+/=-]{12,}/,
    /(?<=\bBearer )[\w.~+/=-]{16,}/,
    /(?<=[?&](?:key|api[-_]key|access_token)=)[\w.%-]+/,
    // A piece of a key, as in "the key ending in 1a2b3c4d".
    /(?<=\b(?:[Kk]ey|[Tt]oken) (?:ending|ends|starting|starts|beginning)(?: in| with)? ['"`.]{0,3})[\w-]{5,}/,
    // The operator's account.
    /\b(?:org-|proj_)[A-Za-z0-9]{16,}/,
    /\barn:aws[\w-]*:[\w:/.@+=-]+/,
    /(?<=\bprojects\/|\bproject_number:)[\w-]+/,
  ]
    .map((shape) => shape.source)
    .join("|"),
  "g",
);

/**
 * Pieces of secrets are found by shape, never by comparison. Providers quote what a client sent, so a client that saw
 * which of its guesses were hidden could read a key out a character at a time.
 */
export function createScrubber(
  { origin, secrets = [] }: Platform,
  settings: ProviderSettings,
): (text: string) => string {
  const { host, hostname } = new URL(origin);
  // A bare name such as "ollama" is also an ordinary word.
  const addresses = [settings.base_url ?? origin, origin, host, ...(/[.:]/.test(hostname) ? [hostname] : [])];
  return (text) => {
    const longestFirst = [...secretsOf(settings, secrets), ...addresses].sort((a, b) => b.length - a.length);
    const known = new RegExp(longestFirst.map(literalPattern).join("|"), "gi");
    return text.replace(known, HIDDEN).replace(SECRET_SHAPES, HIDDEN);
  };
}

function secretsOf(settings: ProviderSettings, others: Iterable<string>): string[] {
  const { api_key, access_key_id, secret_access_key, session_token } = settings;
  const headerValues = Object.entries(settings.headers)
    .filter(([name, value]) => value.length >= 8 && !PUBLIC_HEADER.test(name))
    .map(([, value]) => value.replace(/^(?:Bearer|Basic) /i, ""));
  return [...api_key, access_key_id, secret_access_key, session_token, ...headerValues, ...others]
    .filter((secret) => secret !== undefined)
    .filter((secret) => secret.length >= SHORTEST_SECRET && !PLACEHOLDER.test(secret));
}

/** A short value is matched only as a whole word. */
function literalPattern(value: string): string {
  const escaped = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return value.length < 12 ? `(?<!\\w)${escaped}(?!\\w)` : escaped;
}
