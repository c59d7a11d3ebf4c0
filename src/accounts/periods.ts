export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;
/** Later than any request. */
export const END_OF_TIME = 2 ** 50;

export const PERIODS = ["total", "day", "week", "month"] as const;

/** What a budget covers. Days, weeks and months are UTC's, and a week starts on Monday. */
export type Period = (typeof PERIODS)[number];

const FIRST_MONDAY = 4 * DAY;

export function periodStart(period: Period, now: number): number {
  if (period === "total") return 0;
  if (period === "week") return now - ((now - FIRST_MONDAY) % WEEK);
  const today = now - (now % DAY);
  return period === "day" ? today : today - (new Date(now).getUTCDate() - 1) * DAY;
}

/** When the budget starts afresh, if it ever does. */
export function periodEnd(period: Period, now: number): number | undefined {
  if (period === "total") return undefined;
  const intoNext = { day: DAY, week: WEEK, month: 31 * DAY }[period];
  return periodStart(period, periodStart(period, now) + intoNext);
}
