import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Kysely, sql } from "kysely";
import { Database } from "./database.ts";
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

/** Writes the database, as of one moment, to a new SQLite file, which appears only once it is complete. */
export async function backUp(source: Database, path: string): Promise<void> {
  if (existsSync(path)) throw new StoreError(`${path} already exists. Name a new file for the backup.`);
  if (!existsSync(dirname(path))) throw new StoreError(`The folder ${dirname(path)} does not exist. Create it first.`);
  const folder = mkdtempSync(`${path}.partial-`);
  const draft = join(folder, "backup.db");
  try {
    writeFileSync(draft, "", { mode: 0o600 });
    if (source.engine === "sqlite") await sql`vacuum into ${draft}`.execute(source.query);
    else await Database.use(draft, (target) => copyDatabase(source, target));
    renameSync(draft, path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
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
