// How numbers, times and names are written.
import type { Format } from "../../src/conversation/format.ts";
import type { UsageRecord } from "../../src/server/admin/usage.ts";

export const NONE = "–";

export const FORMAT_LABELS: Record<Format, string> = {
  chat: "Chat",
  responses: "Responses",
  messages: "Messages",
  gemini: "Gemini",
};

const numbers = (options: Intl.NumberFormatOptions) => new Intl.NumberFormat("en-US", options).format;
const dollars = (options: Intl.NumberFormatOptions) => numbers({ style: "currency", currency: "USD", ...options });
const dates = (options: Intl.DateTimeFormatOptions) => {
  const { format } = new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options });
  return (time: string | number) => format(new Date(time));
};

export const count = numbers({});
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = numbers({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const price = dollars({ maximumFractionDigits: 6 });
const cents = dollars({});
const fractionOfCent = dollars({ maximumSignificantDigits: 2 });

export function usd(amount: number): string {
  return amount !== 0 && Math.abs(amount) < 0.01 ? fractionOfCent(amount) : cents(amount);
}

/** One request's cost, with a fixed number of places so that a column of them lines up. */
export const requestCost = dollars({ minimumFractionDigits: 5, maximumFractionDigits: 5 });

export function duration(ms: number | null): string {
  if (ms === null) return NONE;
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
}

export const moment = dates({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const clock = dates({ hour: "2-digit", minute: "2-digit" });
export const utcDay = dates({ month: "short", day: "numeric", timeZone: "UTC" });
export const utcDate = dates({ dateStyle: "medium", timeZone: "UTC" });

export function plural(amount: number, noun: string): string {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

type Tokens = Pick<UsageRecord, Extract<keyof UsageRecord, `${string}_tokens`>>;

export function totalInput(tokens: Tokens): number {
  return tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_5m_tokens + tokens.cache_write_1h_tokens;
}
