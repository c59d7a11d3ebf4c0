import { Kysely, sql } from "kysely";
import { type Engine, type EngineName, StoreError } from "./engine.ts";
import { GroupCommit } from "./group-commit.ts";
import { migrate, pendingMigrations } from "./migration.ts";
import { MIGRATIONS, type Tables } from "./schema.ts";
import type { Write } from "./writes.ts";

export function isPostgres(location: string): boolean {
  return /^postgres(ql)?:\/\//.test(location);
}

/**
 * A `server` brings the tables up to date. No other role does, since an older server may be running on them:
 * a `command` sets up only a new database, and the source of a `copy` or a `backup` is never changed.
 */
type Role = "server" | "command" | "copy" | "backup";

const OUTDATED =
  "The database's tables are older than this version of Dragoman, and were left as they are. Run this command with the " +
  "version that wrote them, or first bring them up to date by starting `dragoman serve` on this database.";

/** SQLite or PostgreSQL, behind one interface. */
export class Database {
  readonly engine: EngineName;
  /** For short reads and transactions, and for compiling writes. On SQLite a transaction holds up every other use. */
  readonly query: Kysely<Tables>;
  /** For reads that may take more than a few milliseconds. It returns text and numbers only. */
  readonly reader: Kysely<Tables>;
  readonly #engine: Engine;
  readonly #commits: GroupCommit;

  private constructor(engine: Engine) {
    this.engine = engine.name;
    this.query = new Kysely({ dialect: engine.dialect });
    this.reader = new Kysely({ dialect: engine.readerDialect });
    this.#engine = engine;
    this.#commits = new GroupCommit(engine);
  }

  /**
   * Opens a file, `:memory:` or a `postgres://` address.
   * A SQLite file takes one server at a time, and any number of commands beside it.
   */
  static async open(location: string, role: Role): Promise<Database> {
    let engine: Engine | undefined;
    try {
      engine = isPostgres(location)
        ? new (await import("./postgres.ts")).PostgresEngine(location)
        : new (await import("./sqlite.ts")).SqliteEngine(location, role === "server");
      const database = new Database(engine);
      const pending = await pendingMigrations(database.query, engine.name, MIGRATIONS);
      // SQLite backs up a file whatever its tables.
      if (role === "backup" && engine.name === "sqlite") return database;
      const mayMigrate = role === "server" || (role === "command" && pending.length === MIGRATIONS.length);
      if (pending.length > 0 && !mayMigrate) throw new StoreError(OUTDATED);
      if (role === "server" || role === "command") engine.adopt();
      if (pending.length > 0) await migrate(database.query, engine.name, MIGRATIONS);
      return database;
    } catch (cause) {
      await engine?.close();
      if (cause instanceof StoreError) throw cause;
      // An address can hold a password.
      const name = isPostgres(location) ? "the PostgreSQL database" : `the database ${location}`;
      throw new StoreError(`Cannot open ${name}: ${reasonOf(cause)}`, { cause });
    }
  }

  /** Opens the database for the length of one command. */
  static async use<T>(
    location: string,
    command: (database: Database) => Promise<T>,
    role: Role = "command",
  ): Promise<T> {
    const database = await Database.open(location, role);
    try {
      return await command(database);
    } finally {
      await database.close();
    }
  }

  /**
   * Applies all of the writes or none, together with those of other callers at the same time.
   * Once it resolves, they survive the death of the process. Writes that are at fault reject with `RefusedWrite`.
   */
  commit(writes: readonly Write[]): Promise<void> {
    return this.#commits.commit(writes);
  }

  /** Housekeeping asks this first, since on SQLite the `reader` starts a thread that takes 8 MB. */
  async isEmpty(table: keyof Tables): Promise<boolean> {
    const { rows } = await sql`select 1 from ${sql.table(table)} limit 1`.execute(this.query);
    return rows.length === 0;
  }

  async close(): Promise<void> {
    await this.commit([]).catch(() => {});
    await this.#engine.close();
  }
}

function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
