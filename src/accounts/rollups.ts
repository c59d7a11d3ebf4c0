// Reports read sums of the ledger rather than the ledger. A request only appends its row, and the sums follow in bulk.
import { setImmediate } from "node:timers/promises";
import { sql } from "kysely";
import type { UsageSums } from "../store/areas/accounts.ts";
import type { Database } from "../store/database.ts";
import { outlastWriters } from "../store/writers.ts";
import { DAY, END_OF_TIME, HOUR, WEEK } from "./periods.ts";

export const DIMENSIONS = ["key_id", "model", "provider"] as const;
export type Dimension = (typeof DIMENSIONS)[number];

export interface Rollup {
  /** Stored in each of its rows. */
  id: number;
  span: number;
  dimensions: readonly Dimension[];
}

/** Those with the fewest rows to read come first. */
export const ROLLUPS = {
  modelDays: { id: 1, span: DAY, dimensions: ["model", "provider"] },
  modelHours: { id: 2, span: HOUR, dimensions: ["model", "provider"] },
  keyTotals: { id: 3, span: END_OF_TIME, dimensions: DIMENSIONS },
  keyWeeks: { id: 4, span: WEEK, dimensions: ["key_id"] },
  keyDays: { id: 5, span: DAY, dimensions: DIMENSIONS },
} as const satisfies Record<string, Rollup>;

/** What one row of the ledger adds to each sum. */
export const SUMMANDS: Record<keyof UsageSums, string> = {
  requests: "1",
  errors: "failed",
  input: "input",
  cache_read: "cache_read",
  cache_write_5m: "cache_write_5m",
  cache_write_1h: "cache_write_1h",
  output: "output",
  reasoning: "reasoning",
  web_searches: "web_searches",
  cost_micros: "cost / 1000000",
  cost_picos: "cost % 1000000",
  saved: "cast(saved as double precision)",
  duration_ms: "duration_ms",
  first_token_ms: "coalesce(first_token_ms, 0)",
  first_tokens: "case when first_token_ms is null then 0 else 1 end",
};

export const SUMS = Object.keys(SUMMANDS);

export function costOf(sums: Pick<UsageSums, "cost_micros" | "cost_picos">): bigint {
  return BigInt(sums.cost_micros) * 1_000_000n + BigInt(sums.cost_picos);
}

/** The last ledger row that the rollups include. */
export const WATERMARK = sql<number>`coalesce((select value from marks where name = 'ledger'), 0)`;

// Few enough rows that SQLite, which works on the event loop, is done in milliseconds.
const SLICE = 1000;

/** Brings the rollups up to the ledger's present end. Any number of gateways may do so at once. */
export async function rollUp(database: Database): Promise<void> {
  const { mark, end } = await database.query
    .selectNoFrom([WATERMARK.as("mark"), sql<number>`coalesce((select max(seq) from ledger), 0)`.as("end")])
    .executeTakeFirstOrThrow();
  if (mark >= end) return;
  await outlastWriters(database, "ledger");
  while ((await rollUpSlice(database, end)) < end) await setImmediate();
}

function rollUpSlice(database: Database, end: number): Promise<number> {
  return database.query.transaction().execute(async (transaction) => {
    const { value: mark } = await transaction
      .insertInto("marks")
      .values({ name: "ledger", value: 0 })
      .onConflict((existing) => existing.column("name").doUpdateSet({ name: "ledger" }))
      .returning("value")
      .executeTakeFirstOrThrow();
    if (mark >= end) return mark;
    const next = Math.min(end, mark + SLICE);
    await sql`
      with slice as materialized (${SUM_LEDGER} where seq > ${mark} and seq <= ${next} group by 1, 2, 3, 4)
      ${ADD_SLICE}`.execute(transaction);
    await transaction.updateTable("marks").set({ value: next }).where("name", "=", "ledger").execute();
    return next;
  });
}

const SUM_LEDGER = sql.raw(`
  select at - at % ${HOUR} as start, ${DIMENSIONS}, min(seq) as first_seq, max(seq) as last_seq,
    ${Object.entries(SUMMANDS).map(([name, summand]) => `sum(${summand}) as ${name}`)}
  from ledger`);

const ADD_SLICE = sql.raw(`
  insert into usage (rollup, start, ${DIMENSIONS}, first_seq, last_seq, ${SUMS})
  ${Object.values(ROLLUPS).map(sumSlice).join(" union all ")}
  on conflict (rollup, start, ${DIMENSIONS}) do update
  set last_seq = excluded.last_seq, ${SUMS.map((name) => `${name} = usage.${name} + excluded.${name}`)}`);

function sumSlice({ id, span, dimensions }: Rollup): string {
  return `
    select ${id}, start - start % ${span}, ${DIMENSIONS.map((name) => (dimensions.includes(name) ? name : "''"))},
      min(first_seq), max(last_seq), ${SUMS.map((name) => `sum(${name})`)}
    from slice group by 2, ${dimensions}`;
}
