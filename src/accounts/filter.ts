import { type RawBuilder, sql } from "kysely";
import { END_OF_TIME } from "./periods.ts";
import { DIMENSIONS, type Dimension, ROLLUPS, type Rollup } from "./rollups.ts";

/** A part of the ledger. `from` is included and `to` is not. */
export interface Filter extends Partial<Record<Dimension, string>> {
  from?: number;
  to?: number;
}

export interface Interval {
  from: number;
  to: number;
}

export function intervalOf({ from = 0, to = END_OF_TIME }: Filter): Interval {
  return { from: Math.max(from, 0), to };
}

export function filteredDimensions(filter: Filter): Dimension[] {
  return DIMENSIONS.filter((name) => filter[name] !== undefined);
}

export function all(conditions: RawBuilder<unknown>[]): RawBuilder<boolean> {
  return sql`${sql.join(conditions, sql` and `)}`;
}

/** The ledger rows that pass the filter, within an interval. */
export function ledgerRows(filter: Filter, { from, to }: Interval): RawBuilder<boolean> {
  return all([...dimensionsMatch(filter), sql`at >= ${from} and at < ${to}`]);
}

/** The rows of a rollup that pass the filter and touch an interval. */
export function rollupRows(rollup: Rollup, filter: Filter, { from, to }: Interval): RawBuilder<boolean> {
  const isInInterval = sql`start >= ${from - (from % rollup.span)} and start < ${to}`;
  // The index runs by time and then by key, so naming each time lets it go straight to one key's rows.
  const isAtTime =
    filter.key_id === undefined
      ? isInInterval
      : sql`start in (
          select start - start % ${sql.lit(rollup.span)} from usage
          where rollup = ${ROLLUPS.modelDays.id} and ${isInInterval})`;
  return all([sql`rollup = ${rollup.id}`, isAtTime, ...dimensionsMatch(filter)]);
}

function dimensionsMatch(filter: Filter): RawBuilder<unknown>[] {
  return filteredDimensions(filter).map((name) => sql`${sql.ref(name)} = ${filter[name]}`);
}
