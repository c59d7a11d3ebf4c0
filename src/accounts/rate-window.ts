import type { GatewayError } from "../conversation/errors.ts";
import type { Limits } from "./key.ts";
import { largerThanRateLimit, rateLimited } from "./refusals.ts";

/** What a key did in the last minute, a second at a time and oldest first. `at` is the latest moment in each. */
export type RateWindow = { at: number; requests: number; tokens: number }[];

const MINUTE = 60_000;

/** Counts the request, or says why it does not fit. No sixty seconds ever admit more than the limits. */
export function countRequest(
  window: RateWindow,
  limits: Limits,
  tokens: number,
  now: number,
): GatewayError | undefined {
  while (window[0] && window[0].at <= now - MINUTE) window.shift();
  const { rpm, tpm } = limits;
  if (tpm !== undefined && tokens > tpm) return largerThanRateLimit(tpm, tokens);
  const forRequests = rpm === undefined ? 0 : waitForRoom(window, "requests", rpm - 1, now);
  const forTokens = tpm === undefined ? 0 : waitForRoom(window, "tokens", tpm - Math.max(tokens, 1), now);
  if (rpm !== undefined && forRequests > forTokens) return rateLimited(rpm, "requests", forRequests);
  if (tpm !== undefined && forTokens > 0) return rateLimited(tpm, "tokens", forTokens);
  add(window, 1, tokens, now);
}

/** Replaces an estimate by the truth. Tokens beyond it count from now, because output is made after admission. */
export function correctTokens(window: RateWindow, admittedAt: number, difference: number, now: number): void {
  if (difference > 0) add(window, 0, difference, now);
  const second = difference < 0 && window.find(({ at }) => at >= admittedAt);
  if (second) second.tokens = Math.max(0, second.tokens + difference);
}

function waitForRoom(window: RateWindow, unit: "requests" | "tokens", most: number, now: number): number {
  let used = 0;
  const lastToLeave = window.findLast((second) => {
    used += second[unit];
    return used > most;
  });
  return lastToLeave ? Math.min(MINUTE, lastToLeave.at + MINUTE - now) : 0;
}

function add(window: RateWindow, requests: number, tokens: number, now: number): void {
  const latest = window.at(-1);
  if (!latest || Math.floor(latest.at / 1000) < Math.floor(now / 1000)) {
    window.push({ at: now, requests, tokens });
    return;
  }
  latest.at = Math.max(latest.at, now);
  latest.requests += requests;
  latest.tokens += tokens;
}
