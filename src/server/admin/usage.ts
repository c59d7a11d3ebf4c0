import * as z from "zod";
import type { Keys } from "../../accounts/keys.ts";
import { usageOfRow } from "../../accounts/ledger-entry.ts";
import { costOf } from "../../accounts/rollups.ts";
import { type UsageGroup, type UsageQuery, usageReport } from "../../accounts/usage-report.ts";
import { GatewayError } from "../../conversation/errors.ts";
import { CsvFile } from "./csv.ts";
import { adminRoute } from "./route.ts";
import { costs, costsOf, ledgerFilter, pageSize, time, tokenCounts, tokenCountsOf } from "./values.ts";

const MOST_GROUPS = 50_000;

/** The columns that each way of grouping adds. */
const GROUPINGS = {
  day: ["day"],
  hour: ["hour"],
  key: ["key_id", "key_name"],
  model: ["model"],
  provider: ["provider"],
};

const groupBy = z
  .string()
  .default("")
  .describe("Any of key, model and provider, and day or hour (UTC), separated by commas. Without it, one total.")
  .transform((text) => [...new Set(text.split(",").filter(Boolean))])
  .pipe(z.array(z.enum(["day", "hour", "key", "model", "provider"])))
  .refine((names) => !(names.includes("day") && names.includes("hour")), "takes day or hour, but not both");

const sums = {
  requests: z.int(),
  errors: z.int(),
  ...tokenCounts,
  ...costs,
  mean_duration_ms: z.number(),
  mean_first_token_ms: z.number().nullable(),
};

const usageRecord = z.object({
  day: z.iso.date().optional(),
  hour: time.optional(),
  key_id: z.string().optional(),
  key_name: z.string().optional(),
  model: z.string().optional(),
  provider: z.string().optional(),
  ...sums,
});

const usageReply = z.object({
  data: z.array(usageRecord),
  has_more: z.boolean().describe("Whether `limit` left groups out."),
});

export type UsageRecord = z.output<typeof usageRecord>;
export type UsageReply = z.output<typeof usageReply>;

export const usageRoutes = [
  adminRoute(
    {
      method: "GET",
      path: "/admin/usage",
      name: "getUsage",
      summary: "Sum up requests, in order of time and the most costly first",
      query: z.strictObject({ group_by: groupBy, ...ledgerFilter, limit: pageSize(MOST_GROUPS, MOST_GROUPS) }),
      reply: usageReply,
      offersCsv: true,
    },
    async ({ accounts }, { query: { group_by, format, limit, ...filter } }) => {
      const per = group_by.find((name) => name === "day" || name === "hour");
      const by = group_by
        .filter((name) => name !== "day" && name !== "hour")
        .map((name) => (name === "key" ? "key_id" : name));
      const groups = await usageReport(accounts.database, { ...filter, by, per, limit: limit + 1 });
      const data = groups.slice(0, limit).map((group) => recordOf(group, per, accounts.keys));
      if (format === "json") return { data, has_more: groups.length > limit };
      // A file cannot say that it is incomplete.
      if (groups.length > MOST_GROUPS) throw tooManyGroups();
      return new CsvFile("usage.csv", [...group_by.flatMap((name) => GROUPINGS[name]), ...Object.keys(sums)], [data]);
    },
  ),
];

function recordOf(group: UsageGroup, per: UsageQuery["per"], keys: Keys): UsageRecord {
  const start = group.start === undefined ? undefined : new Date(group.start).toISOString();
  return {
    day: per === "day" ? start?.slice(0, 10) : undefined,
    hour: per === "hour" ? start : undefined,
    key_id: group.key_id,
    key_name: group.key_id && keys.find(group.key_id)?.name,
    model: group.model,
    provider: group.provider,
    requests: group.requests,
    errors: group.errors,
    ...tokenCountsOf(usageOfRow(group)),
    ...costsOf(costOf(group), BigInt(Math.round(group.saved))),
    mean_duration_ms: Math.round(group.duration_ms / group.requests),
    mean_first_token_ms: group.first_tokens > 0 ? Math.round(group.first_token_ms / group.first_tokens) : null,
  };
}

function tooManyGroups(): GatewayError {
  const message = `This report has more than ${MOST_GROUPS} rows. Narrow it with from and to, or export /admin/requests.`;
  return new GatewayError(400, "report_too_large", message);
}
