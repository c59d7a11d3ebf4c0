import { LRUCache } from "lru-cache";
import type { GatewayError } from "../conversation/errors.ts";
import type { Fault, Setback } from "./failover.ts";
import type { Channel } from "./served-model.ts";

const FIRST_COOL_DOWN_MS = 5000;
const LONGEST_COOL_DOWN_MS = 60_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;

interface Trouble {
  fault: Fault;
  code: string;
  /** How many cool-downs in a row. */
  strikes: number;
  coolsUntil: number;
  /** When the provider's `Retry-After` ends. */
  waitsUntil: number;
}

export interface ChannelState {
  /** A cooling channel is tried when no other is healthy. A waiting one is not tried at all. */
  state: "healthy" | "cooling" | "waiting";
  /** When it will be healthy again, in milliseconds since 1970. */
  until?: number;
  /** The code of the error that caused it. */
  cause?: string;
}

/** Vendors limit, grant and run each model separately, so a 429, a 403 or an outage says nothing about the others. */
function isAccountWide(fault: Fault, { status }: GatewayError): boolean {
  return fault === "unreachable" || fault === "unpaid" || (fault === "rejected" && status !== 403);
}

/** Recent failures, of single channels and of the accounts behind them. */
export class Health {
  readonly #troubles = new LRUCache<string, Trouble>({ max: 10_000 });

  isHealthy(channel: Channel): boolean {
    return this.#troubles.size === 0 || this.stateOf(channel).state === "healthy";
  }

  stateOf(channel: Channel): ChannelState {
    const trouble = this.#running(channel, "coolsUntil");
    if (!trouble) return { state: "healthy" };
    return { state: this.wait(channel) ? "waiting" : "cooling", until: trouble.coolsUntil, cause: trouble.code };
  }

  /** The `Retry-After` that still holds the channel back, whether its own or its account's. */
  wait(channel: Channel): Setback | undefined {
    const trouble = this.#running(channel, "waitsUntil");
    return trouble && { fault: trouble.fault, retryAfter: Math.ceil((trouble.waitsUntil - Date.now()) / 1000) };
  }

  /** A request that began before a `Retry-After` may well end during it, so success does not lift one. */
  succeeded(channel: Channel): void {
    if (this.#troubles.size === 0) return;
    for (const key of [channel.id, channel.account]) {
      const trouble = this.#troubles.get(key);
      if (trouble && trouble.waitsUntil <= Date.now()) this.#troubles.delete(key);
    }
  }

  failed(channel: Channel, fault: Fault, error: GatewayError): void {
    this.#record(channel.id, fault, error);
    if (isAccountWide(fault, error)) this.#record(channel.account, fault, error);
  }

  #record(key: string, fault: Fault, { code, details: { retryAfter } }: GatewayError): void {
    const now = Date.now();
    const before = this.#troubles.get(key);
    // The requests in flight all meet the same outage, which counts once.
    const strikes = before ? before.strikes + Number(before.coolsUntil <= now) : 1;
    const needsOperator = fault === "rejected" || fault === "unpaid";
    const backOff = needsOperator ? LONGEST_COOL_DOWN_MS : FIRST_COOL_DOWN_MS * 2 ** (strikes - 1);
    const asked = retryAfter === undefined ? undefined : Math.min(retryAfter * 1000, LONGEST_RETRY_AFTER_MS);
    const waitsUntil = Math.max(before?.waitsUntil ?? 0, asked ? now + asked : 0);
    const coolsUntil = Math.max(waitsUntil, now + (asked ?? Math.min(backOff, LONGEST_COOL_DOWN_MS)));
    this.#troubles.set(key, { fault, code, strikes, coolsUntil, waitsUntil });
  }

  #running(channel: Channel, end: "coolsUntil" | "waitsUntil"): Trouble | undefined {
    const own = this.#troubles.peek(channel.id);
    const shared = this.#troubles.peek(channel.account);
    const longest = shared && (!own || shared[end] > own[end]) ? shared : own;
    return longest && longest[end] > Date.now() ? longest : undefined;
  }
}
