// Values that several admin routes read or write.
import * as z from "zod";
import { formatUsd } from "../../catalog/pricing.ts";
import type { Usage } from "../../conversation/usage.ts";

const YEAR_5000 = 95_617_584_000;
const TIME_EXPECTED = "must be a date (2027-01-31), a time with its zone (2027-01-31T12:00:00Z) or Unix seconds";

/** Read as milliseconds. A date alone is its midnight in UTC. */
export const timeInput = z
  .union([z.iso.datetime({ offset: true }), z.iso.date(), z.string().regex(/^\d+$/), z.number()], TIME_EXPECTED)
  .transform((value) => (Number.isNaN(Number(value)) ? Date.parse(String(value)) : Math.floor(Number(value) * 1000)))
  .refine((time) => time >= 0 && time < YEAR_5000 * 1000, TIME_EXPECTED);

export const time = z.iso.datetime();

export function isoTime(milliseconds: number | undefined): string | null {
  return milliseconds === undefined ? null : new Date(milliseconds).toISOString();
}

export function usd(picodollars: bigint): number {
  return Number(formatUsd(picodollars));
}

export const exactUsd = z.string().describe("The same amount as an exact decimal.");

export function pageSize(most: number, usual: number) {
  return z.coerce.number().int().min(1).max(most).default(usual);
}

export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({
    data: z.array(item),
    next_cursor: z.string().nullable().describe("Pass it as `cursor` for the next page. Null on the last."),
  });
}

export const ledgerFilter = {
  key_id: z.string().optional(),
  model: z.string().optional(),
  provider: z.string().optional(),
  from: timeInput.optional().describe("The earliest time, included."),
  to: timeInput.optional().describe("The latest time, not included."),
  format: z.enum(["json", "csv"]).default("json"),
};

export const tokenCounts = {
  input_tokens: z.int().describe("Input that was neither read from a cache nor written to one."),
  cache_read_tokens: z.int(),
  cache_write_5m_tokens: z.int(),
  cache_write_1h_tokens: z.int(),
  output_tokens: z.int(),
  reasoning_tokens: z.int().describe("The part of the output that was reasoning."),
  web_searches: z.int(),
};

export function tokenCountsOf(usage: Usage) {
  return {
    input_tokens: usage.input,
    cache_read_tokens: usage.cacheRead,
    cache_write_5m_tokens: usage.cacheWrite5m,
    cache_write_1h_tokens: usage.cacheWrite1h,
    output_tokens: usage.output,
    reasoning_tokens: usage.reasoning,
    web_searches: usage.webSearches,
  };
}

export const costs = {
  cost_usd: z.number(),
  cost_usd_exact: exactUsd,
  cache_savings_usd: z.number().describe("What cache reads saved, less the premium on cache writes."),
};

export function costsOf(cost: bigint, saved: bigint) {
  const exact = formatUsd(cost);
  return { cost_usd: Number(exact), cost_usd_exact: exact, cache_savings_usd: usd(saved) };
}

export const adjustments = z
  .array(z.object({ kind: z.enum(["hint", "recovery"]), field: z.string(), change: z.string() }))
  .readonly();
