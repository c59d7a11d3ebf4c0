import { type RawBuilder, sql } from "kysely";
import type { UsageSums } from "../store/areas/accounts.ts";
import type { Database } from "../store/database.ts";
import { type Filter, filteredDimensions, type Interval, intervalOf, ledgerRows, rollupRows } from "./filter.ts";
import { DAY, HOUR, WEEK } from "./periods.ts";
import { type Dimension, ROLLUPS, type Rollup, rollUp, SUMMANDS, SUMS } from "./rollups.ts";

export interface UsageQuery extends Filter {
  by: readonly Dimension[];
  per?: "day" | "hour";
  limit: number;
}

/** One group's sums, with the dimensions that were asked for and the start of its day or hour. */
export type UsageGroup = UsageSums & Partial<Record<Dimension, string>> & { start?: number };

/** Sums of every request committed so far: in order of time, and the most costly first. */
export async function usageReport(database: Database, query: UsageQuery): Promise<UsageGroup[]> {
  await rollUp(database);
  const grain = query.per && { day: DAY, hour: HOUR }[query.per];
  const isWide = grain && query.by.includes("key_id") && query.key_id === undefined;
  return isWide ? sumInStages(database, query, grain) : sum(database, query, grain);
}

/** Many keys fill the limit within a few days, so ever longer stretches of time are summed only until it is full. */
async function sumInStages(database: Database, query: UsageQuery, grain: number): Promise<UsageGroup[]> {
  const [first] = await sum(database, { ...query, by: [], limit: 1 }, grain);
  if (first?.start === undefined) return [];
  const whole = intervalOf(query);
  let groups: UsageGroup[] = [];
  for (let start = first.start, span = grain; start < whole.to && groups.length < query.limit; span *= 2) {
    const end = start + span > Date.now() ? whole.to : Math.min(start + span, whole.to);
    const stage = { from: Math.max(start, whole.from), to: end, limit: query.limit - groups.length };
    groups = groups.concat(await sum(database, { ...query, ...stage }, grain));
    start = end;
  }
  return groups;
}

async function sum(database: Database, query: UsageQuery, grain: number | undefined): Promise<UsageGroup[]> {
  const dimensions = [...query.by, ...filteredDimensions(query)];
  const usable = Object.values<Rollup>(ROLLUPS).filter(
    (rollup) => dimensions.every((name) => rollup.dimensions.includes(name)) && rollup.span <= (grain ?? Infinity),
  );
  const pieces = cover(intervalOf(query), usable).map((piece) => selectPiece(piece, query, grain));
  if (pieces.length === 0) return [];
  const groups = grain ? ["start", ...query.by] : query.by;
  const order = [...(grain ? ["start"] : []), "sum(cost_micros) + sum(cost_picos) / 1e6 desc", ...query.by];
  const { rows } = await sql<UsageGroup>`
    select ${sql.raw([...groups, ...SUMS.map((name) => `sum(${name}) as ${name}`)].join())}
    from (${sql.join(pieces, sql` union all `)}) as pieces
    ${sql.raw(groups.length > 0 ? `group by ${groups}` : "")} having sum(requests) > 0
    order by ${sql.raw(order.join())} limit ${query.limit}`.execute(database.reader);
  return rows;
}

/** An interval, and the rollup whose spans fill it exactly. Without one, it is read from the ledger. */
interface Piece extends Interval {
  rollup?: Rollup;
  /** It takes back what another piece has too much. */
  isSurplus?: boolean;
}

/** Takes as much of the interval as it can from the first rollup, and the ragged ends from the later ones. */
function cover({ from, to }: Interval, [rollup, ...finer]: Rollup[]): Piece[] {
  if (from >= to) return [];
  if (!rollup) return [{ from, to }];
  const whole = { from: Math.ceil(from / rollup.span) * rollup.span, to: to - (to % rollup.span) };
  if (whole.from >= whole.to) return cover({ from, to }, finer);
  const [start, end] = rollup === ROLLUPS.keyWeeks ? [nearestWeek(from), nearestWeek(to)] : [whole.from, whole.to];
  const surplus = [...cover({ from: start, to: from }, finer), ...cover({ from: to, to: end }, finer)];
  return [
    ...cover({ from, to: start }, finer),
    { from: start, to: end, rollup },
    ...cover({ from: end, to }, finer),
    ...surplus.map((piece) => ({ ...piece, isSurplus: true })),
  ];
}

/** A day of every key has as many rows as a week, so five days are quicker read as a week less two. */
function nearestWeek(time: number): number {
  return Math.round(time / WEEK) * WEEK;
}

function selectPiece(piece: Piece, query: UsageQuery, grain: number | undefined): RawBuilder<unknown> {
  const time = piece.rollup ? "start" : "at";
  const groups = grain ? [`${time} - ${time} % ${grain} as start`, ...query.by] : query.by;
  const summands = Object.entries(SUMMANDS).map(([name, summand]) => {
    const value = piece.rollup ? name : summand;
    return `${piece.isSurplus ? `-(${value})` : value} as ${name}`;
  });
  const columns = sql.raw([...groups, ...summands].join());
  if (piece.rollup) return sql`select ${columns} from usage where ${rollupRows(piece.rollup, query, piece)}`;
  const hours = sql`from usage where ${rollupRows(ROLLUPS.modelHours, {}, piece)}`;
  return sql`
    select ${columns} from ledger
    where seq between (select min(first_seq) ${hours}) and (select max(last_seq) ${hours})
      and ${ledgerRows(query, piece)}`;
}
