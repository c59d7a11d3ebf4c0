import { type Kysely, sql } from "kysely";
import type { Database } from "./database.ts";
import { type Row, StoreError } from "./engine.ts";
import { MIGRATIONS_TABLE, tableNames } from "./migration.ts";

type AnyTables = Record<string, Row>;

const ROWS_PER_INSERT = 100;
// Stored responses can be large, so an insert is bounded by size too.
const BYTES_PER_INSERT = 4 * 2 ** 20;

/** Copies every table, as of one moment, into an empty database. It is all or nothing. Returns the rows per table. */
export async function copyDatabase(source: Database, target: Database): Promise<Record<string, number>> {
  const tables = (await tableNames(source.query, source.engine)).filter((name) => name !== MIGRATIONS_TABLE).sort();
  const snapshot = source.query.withTables<AnyTables>().transaction().setAccessMode("read only");
  return target.query
    .withTables<AnyTables>()
    .transaction()
    .execute(async (to) => {
      const rowCounts: Record<string, number> = {};
      for (const table of tables) await requireEmpty(to, table);
      await snapshot.execute(async (from) => {
        for (const table of tables) rowCounts[table] = await copyTable(from, to, table);
      });
      if (target.engine === "postgres") await advanceCounters(to);
      return rowCounts;
    });
}

async function requireEmpty<Schema>(db: Kysely<Schema>, table: string): Promise<void> {
  const { rows } = await sql`select 1 from ${sql.table(table)} limit 1`.execute(db);
  if (rows.length === 0) return;
  throw new StoreError(`The target already holds data, in the table "${table}". Copy into a new, empty database.`);
}

async function copyTable(from: Kysely<AnyTables>, to: Kysely<AnyTables>, table: string): Promise<number> {
  let rows: Row[] = [];
  let bytes = 0;
  let copied = 0;
  const insert = async () => {
    if (rows.length > 0) await to.insertInto(table).values(rows).execute();
    copied += rows.length;
    rows = [];
    bytes = 0;
  };
  for await (const row of from.selectFrom(table).selectAll().stream(ROWS_PER_INSERT)) {
    rows.push(row);
    for (const value of Object.values(row))
      if (typeof value === "string" || Buffer.isBuffer(value)) bytes += value.length;
    if (rows.length === ROWS_PER_INSERT || bytes >= BYTES_PER_INSERT) await insert();
  }
  await insert();
  return copied;
}

/** PostgreSQL's counters do not notice rows that bring their own numbers. */
async function advanceCounters<Schema>(db: Kysely<Schema>): Promise<void> {
  const { rows } = await sql<{ table_name: string; column_name: string }>`
    select table_name, column_name from information_schema.columns
    where table_schema = current_schema() and column_default like 'nextval%'`.execute(db);
  for (const { table_name: table, column_name: column } of rows) {
    await sql`
      select setval(pg_get_serial_sequence(${table}, ${column}), max(${sql.ref(column)}))
      from ${sql.table(table)}`.execute(db);
  }
}
