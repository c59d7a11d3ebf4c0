import type { UsageRecord } from "../../../src/server/admin/usage.ts";
import { count, duration, percent, totalInput, usd } from "../text.ts";

export interface Metric {
  title: string;
  /** Null where the usage says nothing about it. */
  of(usage: UsageRecord): number | null;
  write(value: number): string;
  /** Sums can be stacked. Means and rates are drawn as lines. */
  isSum?: boolean;
}

export const METRICS = {
  spend: { title: "Spend", of: (usage) => usage.cost_usd, write: usd, isSum: true },
  requests: { title: "Requests", of: (usage) => usage.requests, write: count, isSum: true },
  errors: { title: "Errors", of: (usage) => usage.errors, write: count, isSum: true },
  latency: { title: "Mean latency", of: (usage) => usage.mean_duration_ms, write: duration },
  firstToken: { title: "First token", of: (usage) => usage.mean_first_token_ms, write: duration },
  cache: {
    title: "Cache hit rate",
    of: (usage) => (totalInput(usage) > 0 ? usage.cache_read_tokens / totalInput(usage) : null),
    write: percent,
  },
  saved: { title: "Saved by caching", of: (usage) => usage.cache_savings_usd, write: usd, isSum: true },
} satisfies Record<string, Metric>;
