import * as z from "zod";
import type { Accounts } from "../../accounts/accounts.ts";
import type { RecordedEntry } from "../../accounts/ledger-entry.ts";
import { findRequest, type LogFilter, requestLog } from "../../accounts/request-log.ts";
import type { Rates } from "../../catalog/pricing.ts";
import { GatewayError } from "../../conversation/errors.ts";
import { FORMATS } from "../../conversation/format.ts";
import { CsvFile } from "./csv.ts";
import { adminRoute } from "./route.ts";
import {
  adjustments,
  costs,
  costsOf,
  ledgerFilter,
  pageOf,
  pageSize,
  time,
  tokenCounts,
  tokenCountsOf,
} from "./values.ts";

const EXPORT_PAGE_SIZE = 500;

const appliedRates = z
  .object({
    input: z.number(),
    cache_read: z.number(),
    cache_write_5m: z.number(),
    cache_write_1h: z.number(),
    output: z.number(),
    web_search_per_1k: z.number(),
  })
  .describe("USD per million tokens, after tiers. Null for a model without a price.");

const requestRecord = z.object({
  id: z.string(),
  created_at: time,
  key_id: z.string(),
  key_name: z.string().nullable(),
  kind: z.string().describe("The kind of route, such as `generate` or `embed`."),
  model_asked: z.string(),
  model: z.string(),
  provider: z.string().nullable(),
  channel: z.string().nullable(),
  client_format: z.enum(FORMATS),
  upstream_format: z.enum(FORMATS).nullable(),
  streamed: z.boolean(),
  status: z.int(),
  error_code: z.string().nullable(),
  error_message: z.string().nullable(),
  ...tokenCounts,
  estimated: z.boolean().describe("The provider did not report everything, so the gateway counted."),
  service_tier: z.string().nullable(),
  ...costs,
  rates: appliedRates.nullable(),
  duration_ms: z.int(),
  first_token_ms: z.int().nullable(),
  attempts: z
    .array(z.object({ channel: z.string(), status: z.int().optional(), code: z.string().optional(), ms: z.int() }))
    .readonly(),
  adjustments,
});

const requestPage = pageOf(requestRecord);

export type RequestRecord = z.output<typeof requestRecord>;
export type RequestPage = z.output<typeof requestPage>;

export const requestRoutes = [
  adminRoute(
    {
      method: "GET",
      path: "/admin/requests",
      name: "listRequests",
      summary: "List requests, the last to finish first. As CSV, every match is exported",
      query: z.strictObject({
        ...ledgerFilter,
        status: z.coerce.number().int().min(100).max(599).optional(),
        failed: z.stringbool().optional().describe("Includes streams that failed after their status was sent."),
        limit: pageSize(1000, 50),
        cursor: z
          .string()
          .regex(/^\d{1,15}$/, "must be a page's next_cursor")
          .transform(Number)
          .optional(),
      }),
      reply: requestPage,
      offersCsv: true,
    },
    async ({ accounts }, { query: { format, limit, cursor, ...filter } }) => {
      if (format === "csv") {
        return new CsvFile("requests.csv", Object.keys(requestRecord.shape), everyMatch(accounts, filter, cursor));
      }
      const entries: RecordedEntry[] = [];
      for await (const page of requestLog(accounts.database, filter, limit + 1, cursor)) {
        if (entries.push(...page) > limit) break;
      }
      return {
        data: entries.slice(0, limit).map((entry) => recordOf(entry, accounts)),
        next_cursor: entries.length > limit ? String(entries[limit - 1]?.seq) : null,
      };
    },
  ),
  adminRoute(
    {
      method: "GET",
      path: "/admin/requests/{id}",
      name: "getRequest",
      summary: "Get one request",
      reply: requestRecord,
    },
    async ({ accounts }, { id }) => {
      const entry = await findRequest(accounts.database, id);
      if (entry) return recordOf(entry, accounts);
      const message =
        "The ledger has no request with this id. A request is recorded when it ends, if it named a key and a model that exist.";
      throw new GatewayError(404, "request_not_found", message);
    },
  ),
];

async function* everyMatch(accounts: Accounts, filter: LogFilter, before: number | undefined) {
  for await (const page of requestLog(accounts.database, filter, EXPORT_PAGE_SIZE, before)) {
    yield page.map((entry) => recordOf(entry, accounts));
  }
}

function recordOf(entry: RecordedEntry, { keys }: Accounts): RequestRecord {
  return {
    id: entry.id,
    created_at: new Date(entry.at).toISOString(),
    key_id: entry.keyId,
    key_name: keys.find(entry.keyId)?.name ?? null,
    kind: entry.kind,
    model_asked: entry.modelAsked,
    model: entry.model,
    provider: entry.provider ?? null,
    channel: entry.channel ?? null,
    client_format: entry.clientFormat,
    upstream_format: entry.upstreamFormat ?? null,
    streamed: entry.streamed,
    status: entry.status,
    error_code: entry.error?.code ?? null,
    error_message: entry.error?.message ?? null,
    ...tokenCountsOf(entry.usage),
    estimated: entry.usage.estimated ?? false,
    service_tier: entry.usage.serviceTier ?? null,
    ...costsOf(entry.cost, entry.saved),
    rates: entry.rates ? ratesOf(entry.rates) : null,
    duration_ms: entry.durationMs,
    first_token_ms: entry.firstTokenMs ?? null,
    attempts: entry.attempts,
    adjustments: entry.adjustments,
  };
}

function ratesOf(picodollars: Rates): z.output<typeof appliedRates> {
  return {
    input: picodollars.input / 1e6,
    cache_read: picodollars.cacheRead / 1e6,
    cache_write_5m: picodollars.cacheWrite5m / 1e6,
    cache_write_1h: picodollars.cacheWrite1h / 1e6,
    output: picodollars.output / 1e6,
    web_search_per_1k: picodollars.webSearch / 1e9,
  };
}
