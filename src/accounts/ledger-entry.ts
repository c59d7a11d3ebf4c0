import { randomBytes } from "node:crypto";
import type { Insertable, Selectable } from "kysely";
import type { Rates } from "../catalog/pricing.ts";
import type { Adjustment } from "../conversation/adjustments.ts";
import type { Format } from "../conversation/format.ts";
import { count, type Usage } from "../conversation/usage.ts";
import type { LedgerRow, TokenColumns } from "../store/areas/accounts.ts";

/** One call to a provider. */
export interface Attempt {
  channel: string;
  /** Absent where no answer came. */
  status?: number;
  code?: string;
  ms: number;
}

/** What the ledger keeps of one request. */
export interface LedgerEntry {
  /** From `newRequestId`. */
  id: string;
  /** When the request arrived. */
  at: number;
  /** The kind of route, such as `generate` or `embed`. */
  kind: string;
  modelAsked: string;
  /** The model that answered, or that would have. */
  model: string;
  provider?: string;
  channel?: string;
  clientFormat: Format;
  upstreamFormat?: Format;
  streamed: boolean;
  status: number;
  /** Also for a stream that failed after its status was sent. */
  error?: { code: string; message: string };
  usage: Usage;
  cost: bigint;
  /** Absent for an unpriced model. */
  rates?: Rates;
  durationMs: number;
  firstTokenMs?: number;
  attempts: readonly Attempt[];
  adjustments: readonly Adjustment[];
}

/** What is known of a request when it arrives. */
export type EntryHead = Pick<LedgerEntry, "id" | "kind" | "modelAsked" | "clientFormat" | "streamed">;

export interface RecordedEntry extends LedgerEntry {
  /** The entry's place in the ledger. */
  seq: number;
  keyId: string;
  /** What cache reads saved, less the premium on cache writes. */
  saved: bigint;
}

/** The `detail` column, by position: names would double the size of a row. */
type Detail = [
  kind: string,
  modelAsked: string | null,
  channel: string | null,
  clientFormat: Format,
  upstreamFormat: Format | null,
  streamed: number,
  estimated: number,
  serviceTier: string | null,
  rates: [number, number, number, number, number, number] | null,
  attempts: [channel: string, status: number | null, code: string | null, ms: number][],
  adjustments: readonly Adjustment[],
  error: [code: string, message: string] | null,
];

const LONGEST_NAME = 200;
const LONGEST_MESSAGE = 1000;
const LARGEST_AMOUNT = 2n ** 63n - 1n;

/** A row that both databases take, whatever the entry holds. */
export function rowOfEntry(keyId: string, entry: LedgerEntry): Insertable<LedgerRow> & { cost: bigint } {
  const { usage } = entry;
  return {
    key_id: keyId,
    at: Math.floor(entry.at),
    status: count(entry.status),
    failed: entry.error || entry.status >= 400 ? 1 : 0,
    model: entry.model.slice(0, LONGEST_NAME),
    provider: entry.provider ?? "",
    id: entry.id,
    input: count(usage.input),
    cache_read: count(usage.cacheRead),
    cache_write_5m: count(usage.cacheWrite5m),
    cache_write_1h: count(usage.cacheWrite1h),
    output: count(usage.output),
    reasoning: count(usage.reasoning),
    web_searches: count(usage.webSearches),
    cost: entry.cost < 0n ? 0n : entry.cost > LARGEST_AMOUNT ? LARGEST_AMOUNT : entry.cost,
    saved: entry.rates ? savedByCaching(usage, entry.rates) : 0,
    duration_ms: count(entry.durationMs),
    first_token_ms: entry.firstTokenMs === undefined ? null : count(entry.firstTokenMs),
    detail: JSON.stringify(detailOf(entry)),
  };
}

function savedByCaching(usage: Usage, rates: Rates): number {
  const saved =
    count(usage.cacheRead) * (rates.input - rates.cacheRead) +
    count(usage.cacheWrite5m) * (rates.input - rates.cacheWrite5m) +
    count(usage.cacheWrite1h) * (rates.input - rates.cacheWrite1h);
  return Number.isSafeInteger(saved) ? saved : Math.sign(saved) * Number.MAX_SAFE_INTEGER;
}

function detailOf(entry: LedgerEntry): Detail {
  const { rates, error } = entry;
  return [
    entry.kind,
    entry.modelAsked === entry.model ? null : entry.modelAsked.slice(0, LONGEST_NAME),
    entry.channel ?? null,
    entry.clientFormat,
    entry.upstreamFormat ?? null,
    entry.streamed ? 1 : 0,
    entry.usage.estimated ? 1 : 0,
    entry.usage.serviceTier?.slice(0, LONGEST_NAME) ?? null,
    rates
      ? [rates.input, rates.cacheRead, rates.cacheWrite5m, rates.cacheWrite1h, rates.output, rates.webSearch]
      : null,
    entry.attempts.map(({ channel, status, code, ms }) => [channel, status ?? null, code ?? null, count(ms)]),
    entry.adjustments,
    error ? [error.code.slice(0, LONGEST_NAME), error.message.slice(0, LONGEST_MESSAGE)] : null,
  ];
}

export function entryOfRow(row: Omit<Selectable<LedgerRow>, "cost"> & { cost: string }): RecordedEntry {
  const detail: Detail = JSON.parse(row.detail);
  const [kind, modelAsked, channel, clientFormat, upstreamFormat, streamed, estimated, serviceTier, ...rest] = detail;
  const [rates, attempts, adjustments, error] = rest;
  return {
    seq: row.seq,
    id: row.id,
    at: row.at,
    keyId: row.key_id,
    kind,
    modelAsked: modelAsked ?? row.model,
    model: row.model,
    provider: row.provider || undefined,
    channel: channel ?? undefined,
    clientFormat,
    upstreamFormat: upstreamFormat ?? undefined,
    streamed: streamed === 1,
    status: row.status,
    error: error ? { code: error[0], message: error[1] } : undefined,
    usage: { ...usageOfRow(row), serviceTier: serviceTier ?? undefined, estimated: estimated === 1 },
    cost: BigInt(row.cost),
    saved: BigInt(row.saved),
    rates: rates ? ratesOf(rates) : undefined,
    durationMs: row.duration_ms,
    firstTokenMs: row.first_token_ms ?? undefined,
    attempts: attempts.map(([channel, status, code, ms]) => ({
      channel,
      status: status ?? undefined,
      code: code ?? undefined,
      ms,
    })),
    adjustments,
  };
}

export function usageOfRow(row: TokenColumns): Usage {
  return {
    input: row.input,
    cacheRead: row.cache_read,
    cacheWrite5m: row.cache_write_5m,
    cacheWrite1h: row.cache_write_1h,
    output: row.output,
    reasoning: row.reasoning,
    webSearches: row.web_searches,
  };
}

function ratesOf([input, cacheRead, cacheWrite5m, cacheWrite1h, output, webSearch]: NonNullable<Detail[8]>): Rates {
  return { input, cacheRead, cacheWrite5m, cacheWrite1h, output, webSearch };
}

let stem = "";
let stemMadeAt = 0;
let serial = 0;

/** Unique, and in order of time, which keeps the ledger's index cheap to write. Not a secret. */
export function newRequestId(now = Date.now()): string {
  if (Math.abs(now - stemMadeAt) >= 1000) {
    stem = `req_${now.toString(36).padStart(9, "0")}${randomBytes(6).toString("hex")}`;
    stemMadeAt = now;
    serial = 36 ** 4;
  }
  return stem + (serial++).toString(36);
}
