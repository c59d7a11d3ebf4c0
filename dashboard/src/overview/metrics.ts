import type { UsageRecord } from "../../../src/server/admin/usage.ts";
import { count, duration, percent, price, totalInput, usd } from "../text.ts";
import type { Axis } from "./scale.ts";

export interface Metric {
  title: string;
  /** Null where the usage says nothing about it. */
  of(usage: UsageRecord): number | null;
  write(value: number): string;
  axis: Axis;
  /** Sums can be stacked. Means and rates are drawn as lines. */
  isSum?: boolean;
}

const MONEY = { write: usd, axis: { write: price, unit: 1e-6, emptyTop: 1 }, isSum: true };
const COUNT = { write: count, axis: { write: count, unit: 1, emptyTop: 4 }, isSum: true };
const TIME = { write: duration, axis: { write: duration, unit: 1, emptyTop: 1000 } };
const RATE = { write: percent, axis: { write: percent, unit: 0.001, emptyTop: 1 } };

export const METRICS = {
  spend: { title: "Spend", of: (usage) => usage.cost_usd, ...MONEY },
  requests: { title: "Requests", of: (usage) => usage.requests, ...COUNT },
  errors: { title: "Errors", of: (usage) => usage.errors, ...COUNT },
  latency: { title: "Mean latency", of: (usage) => usage.mean_duration_ms, ...TIME },
  firstToken: { title: "First token", of: (usage) => usage.mean_first_token_ms, ...TIME },
  cache: {
    title: "Cache hit rate",
    of: (usage) => (totalInput(usage) > 0 ? usage.cache_read_tokens / totalInput(usage) : null),
    ...RATE,
  },
  saved: { title: "Saved by caching", of: (usage) => usage.cache_savings_usd, ...MONEY },
} satisfies Record<string, Metric>;
