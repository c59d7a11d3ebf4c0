import { sql } from "kysely";
import type { Database } from "../store/database.ts";
import { all, type Filter, intervalOf, ledgerRows, rollupRows } from "./filter.ts";
import { entryOfRow, type RecordedEntry } from "./ledger-entry.ts";
import { ROLLUPS, WATERMARK } from "./rollups.ts";

export interface LogFilter extends Filter {
  status?: number;
  failed?: boolean;
}

/** A run of the ledger, by `seq`, with both ends included. */
interface Stretch {
  first: number;
  last: number;
}

// Reading this many rows in vain costs about as much as another query.
const SMALLEST_GAP = 2000;

export async function findRequest(database: Database, id: string): Promise<RecordedEntry | undefined> {
  const row = await entries(database.query).where("id", "=", id).executeTakeFirst();
  return row && entryOfRow(row);
}

/** The requests that pass the filter, a page at a time, the last recorded first. Pages may be short. */
export async function* requestLog(
  database: Database,
  filter: LogFilter,
  pageSize: number,
  before = Number.MAX_SAFE_INTEGER,
): AsyncGenerator<RecordedEntry[]> {
  const isWanted = all([
    ledgerRows(filter, intervalOf(filter)),
    ...(filter.status === undefined ? [] : [sql`status = ${filter.status}`]),
    ...(filter.failed === undefined ? [] : [sql`failed = ${sql.lit(Number(filter.failed))}`]),
  ]);
  for (const { first, last } of await stretchesToSearch(database, filter)) {
    let upTo = Math.min(last, before - 1);
    while (upTo >= first) {
      const query = entries(database.reader).where("seq", ">=", first).where("seq", "<=", upTo).where(isWanted);
      const page = (await query.orderBy("seq", "desc").limit(pageSize).execute()).map(entryOfRow);
      if (page.length > 0) yield page;
      upTo = (page[pageSize - 1]?.seq ?? first) - 1;
    }
  }
}

function entries(db: Database["query"]) {
  return db
    .selectFrom("ledger")
    .select(["seq", "id", "at", "key_id", "model", "provider", "status", "failed", "saved", "detail"])
    .select(["input", "cache_read", "cache_write_5m", "cache_write_1h", "output", "reasoning", "web_searches"])
    .select(["duration_ms", "first_token_ms", sql<string>`cast(cost as text)`.as("cost")]);
}

/** The rollups stand in for indexes, which would slow every request: they know where each key and model appears. */
async function stretchesToSearch(database: Database, filter: LogFilter): Promise<Stretch[]> {
  const isOfOneKey = filter.key_id !== undefined;
  const wantsErrors = filter.failed || (filter.status ?? 0) >= 400;
  const { rows } = await sql<Stretch>`
    select ${WATERMARK} + 1 as "first", ${sql.lit(Number.MAX_SAFE_INTEGER)} as "last"
    union all
    select min(first_seq), max(last_seq) from usage
    where ${rollupRows(isOfOneKey ? ROLLUPS.keyDays : ROLLUPS.modelHours, filter, intervalOf(filter))}
      and ${sql.raw(wantsErrors ? "errors" : "requests")} > 0
    group by ${sql.raw(isOfOneKey ? "start, model" : "start")}
    order by "last" desc`.execute(database.reader);
  const stretches: Stretch[] = [];
  for (const row of rows) {
    const later = stretches.at(-1);
    if (later && row.last + SMALLEST_GAP >= later.first) later.first = Math.min(later.first, row.first);
    else stretches.push(row);
  }
  return stretches;
}
