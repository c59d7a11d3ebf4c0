import { type ColumnDataType, type Kysely, sql } from "kysely";
import { type EngineName, StoreError } from "./engine.ts";

/** What a migration builds with. Use `text`, `bigint` and `double precision` columns, and no foreign keys. */
export interface Builder {
  schema: Kysely<unknown>["schema"];
  engine: EngineName;
  /** The column type for bytes, which are read as a `Buffer`. */
  bytes: ColumnDataType;
  /** The column type for a primary key that counts up by itself. */
  counter: ColumnDataType;
}

export interface Migration {
  /** Recorded in the database, so it never changes. */
  name: string;
  up(builder: Builder): Promise<void>;
}

export const MIGRATIONS_TABLE = "dragoman_migrations";
// "dragoman" in ASCII.
const ADVISORY_LOCK = sql.raw(String(0x6472_6167_6f6d_616en));

export async function tableNames<Schema>(db: Kysely<Schema>, engine: EngineName): Promise<string[]> {
  const query =
    engine === "sqlite"
      ? sql<{ name: string }>`select name from sqlite_schema where type = 'table' and name not like 'sqlite%'`
      : sql<{ name: string }>`select tablename as name from pg_tables where schemaname = current_schema()`;
  return (await query.execute(db)).rows.map(({ name }) => name);
}

/** The migrations still to run. Only reads, and throws where the database is not one that this version may change. */
export async function pendingMigrations<Schema>(
  db: Kysely<Schema>,
  engine: EngineName,
  migrations: readonly Migration[],
): Promise<Migration[]> {
  const tables = await tableNames(db, engine);
  if (tables.length === 0) return [...migrations];
  if (!tables.includes(MIGRATIONS_TABLE)) {
    throw new StoreError(
      `The database holds another program's tables, such as "${tables[0]}", and was left as it is. ` +
        "Give Dragoman an empty database or schema of its own.",
    );
  }
  const { rows } = await sql<{ name: string }>`select name from ${sql.table(MIGRATIONS_TABLE)}`.execute(db);
  const unknown = rows.find((row) => !migrations.some(({ name }) => name === row.name));
  if (unknown) {
    throw new StoreError(
      `The database was written by a newer version of Dragoman (it has the migration "${unknown.name}"), ` +
        "and was left as it is. Upgrade Dragoman, or restore a backup.",
    );
  }
  return migrations.filter(({ name }) => !rows.some((row) => row.name === name));
}

/** Runs what is pending in one transaction. Gateways that start together take turns, and the later find nothing to do. */
export function migrate<Schema>(db: Kysely<Schema>, engine: EngineName, migrations: readonly Migration[]) {
  return db.transaction().execute(async (transaction) => {
    if (engine === "postgres") await sql`select pg_advisory_xact_lock(${ADVISORY_LOCK})`.execute(transaction);
    const pending = await pendingMigrations(transaction, engine, migrations);
    const { schema } = transaction;
    await schema
      .createTable(MIGRATIONS_TABLE)
      .ifNotExists()
      .addColumn("name", "text", (column) => column.primaryKey())
      .execute();
    const types = engine === "sqlite" ? SQLITE_TYPES : POSTGRES_TYPES;
    for (const { name, up } of pending) {
      await up({ schema, engine, ...types });
      await sql`insert into ${sql.table(MIGRATIONS_TABLE)} values (${name})`.execute(transaction);
    }
  });
}

const SQLITE_TYPES = { bytes: "blob", counter: "integer" } as const;
const POSTGRES_TYPES = { bytes: "bytea", counter: "bigserial" } as const;
