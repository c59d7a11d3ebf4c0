import { DAY, HOUR } from "../../../src/accounts/periods.ts";
import type { UsageRecord } from "../../../src/server/admin/usage.ts";
import { api } from "../api.ts";
import { clock, utcDay } from "../text.ts";

export const RANGES = { day: "24 hours", week: "7 days", month: "30 days" };
export const SPLITS = { model: "By model", key: "By key" };

const DAYS = { grain: "day", step: DAY, label: utcDay };
const SPANS = {
  day: { grain: "hour", step: HOUR, label: clock, steps: 24 },
  week: { ...DAYS, steps: 7 },
  month: { ...DAYS, steps: 30 },
};

const LISTED = 8;
const CHARTED = 5;

export type Report = Awaited<ReturnType<typeof loadReport>>;

export function nameOf(usage: UsageRecord): string {
  return usage.model ?? usage.key_name ?? usage.key_id ?? "";
}

/** Only the dearest few get a series of their own, since crossing every key with every day is the slow report. */
export async function loadReport(range: keyof typeof RANGES, split: keyof typeof SPLITS) {
  const { grain, step, steps, label } = SPANS[range];
  const now = Date.now();
  const start = now - (now % step) - (steps - 1) * step;
  const times = Array.from({ length: steps }, (_, index) => start + index * step);
  const from = start / 1000;
  const overTime = async ({ key_id, model }: Partial<UsageRecord>) => {
    const groups = await api.usage({ from, group_by: grain, key_id, model });
    return times.map((time) => groups.find(({ day, hour }) => Date.parse(day ?? hour ?? "") === time));
  };

  const [[total], [before], whole, models, keys] = await Promise.all([
    api.usage({ from }),
    api.usage({ from: (start - steps * step) / 1000, to: Math.floor((now - steps * step) / 1000) }),
    overTime({}),
    api.usage({ from, group_by: "model", limit: LISTED }),
    api.usage({ from, group_by: "key", limit: LISTED }),
  ]);
  const ranked = split === "model" ? models : keys;
  const parts = await Promise.all(
    ranked.slice(0, CHARTED).map(async (group) => ({ name: nameOf(group), points: await overTime(group) })),
  );
  return { labels: times.map(label), total, before, whole, parts, hasRest: ranked.length > CHARTED, models, keys };
}
