import { realpathSync, writeFileSync } from "node:fs";
import { type Dialect, type QueryResult, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from "kysely";
import Libsql from "libsql";
import { LRUCache } from "lru-cache";
import { driverOver, type Engine, narrowed, type Row, type Session, type Statement, StoreError } from "./engine.ts";
import { SqliteReader } from "./sqlite-reader.ts";

const IN_MEMORY = ":memory:";
const BEGIN = { write: "begin immediate", read: "begin" };
const NEEDS_NO_LOCK = /^\s*(select|pragma|vacuum)\b/i;
const STATEMENT_FAULTS = /^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG|RANGE|ERROR)/;
// Waiting for another process blocks this one, so a server soon gives up and tries again later.
const PATIENCE_MS = { starting: 10_000, serving: 250 };

export class SqliteEngine implements Engine {
  readonly name = "sqlite";
  readonly dialect = dialectOver(() => this.#connect());
  readonly readerDialect: Dialect;
  readonly #path: string;
  readonly #connection: Libsql.Database;
  readonly #reader?: SqliteReader;
  readonly #prepared = new LRUCache<string, Libsql.Statement>({
    max: 400,
    memoMethod: (sql) => this.#connection.prepare(sql).safeIntegers(),
  });
  readonly #isServer: boolean;
  #isOurs = false;
  #serverLock?: Libsql.Database;
  /** Resolves when the connection's last user is done. Absent while it is free. */
  #lastUser?: Promise<void>;

  constructor(path: string, isServer: boolean) {
    this.#path = path === IN_MEMORY ? path : privateFile(path);
    this.#isServer = isServer;
    this.#connection = new Libsql(this.#path);
    this.#connection.exec(`pragma busy_timeout = ${PATIENCE_MS.starting}`);
    const reader = path === IN_MEMORY ? undefined : new SqliteReader(this.#path);
    this.#reader = reader;
    this.readerDialect = reader ? dialectOver(async () => reader) : this.dialect;
  }

  adopt(): void {
    if (this.#isServer && this.#path !== IN_MEMORY) this.#serverLock = lockForServer(this.#path);
    this.#isOurs = true;
    this.#connection.exec(`
      pragma journal_mode = wal;
      pragma synchronous = normal;
      pragma secure_delete = on;
      pragma cache_size = -8000;
      pragma wal_autocheckpoint = 4000;
      pragma journal_size_limit = ${32 * 2 ** 20}`);
    if (this.#isServer) this.#connection.exec(`pragma busy_timeout = ${PATIENCE_MS.serving}`);
  }

  apply(statements: Statement[]): Promise<void> | undefined {
    if (this.#lastUser) return this.#applyInTurn(statements);
    this.#applyNow(statements);
  }

  blamesStatement(error: unknown): boolean {
    return STATEMENT_FAULTS.test(codeOf(error));
  }

  async close(): Promise<void> {
    await this.#reader?.close();
    await this.#lastUser;
    // The driver closes the file only once its statements are collected, so the log is folded in here.
    try {
      if (this.#isOurs) this.#connection.exec(`pragma wal_checkpoint(${this.#isServer ? "truncate" : "passive"})`);
    } finally {
      this.#prepared.clear();
      this.#connection.close();
      this.#serverLock?.exec("rollback");
      this.#serverLock?.close();
    }
  }

  async #applyInTurn(statements: Statement[]): Promise<void> {
    const session = await this.#connect();
    try {
      this.#applyNow(statements);
    } finally {
      session.release();
    }
  }

  #applyNow(statements: Statement[]): void {
    this.#withWriteLock(() => {
      for (const { sql, parameters } of statements) this.#prepared.memo(sql).run(parameters);
    });
  }

  /**
   * The driver never resets a prepared statement that found the database busy, and while one is unfinished nothing can
   * commit. So every write first takes the lock with `exec`, which leaves nothing behind.
   */
  #withWriteLock<T>(write: () => T): T {
    this.#connection.exec(BEGIN.write);
    try {
      const result = write();
      this.#prepared.memo("commit").run([]);
      return result;
    } catch (error) {
      if (this.#connection.inTransaction) this.#connection.exec("rollback");
      throw error;
    }
  }

  #query(sql: string, parameters: unknown[]): QueryResult<Row> {
    if (sql === BEGIN.write || sql === BEGIN.read) {
      this.#connection.exec(sql);
      return { rows: [] };
    }
    const statement = this.#prepared.memo(sql);
    const run = () =>
      statement.reader
        ? { rows: statement.all(parameters).map(toRow) }
        : { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
    return this.#connection.inTransaction || NEEDS_NO_LOCK.test(sql) ? run() : this.#withWriteLock(run);
  }

  async #connect(): Promise<Session> {
    const previous = this.#lastUser;
    let release = () => {};
    const turn = new Promise<void>((resolve) => {
      release = () => {
        if (this.#lastUser === turn) this.#lastUser = undefined;
        resolve();
      };
    });
    this.#lastUser = turn;
    await previous;
    return {
      release,
      query: async (sql, parameters) => this.#query(sql, parameters),
      stream: (sql, parameters) => oneByOne(this.#prepared.memo(sql).iterate(parameters)),
    };
  }
}

function dialectOver(connect: () => Promise<Session>): Dialect {
  return {
    createDriver: () => driverOver(connect, BEGIN),
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
}

function* oneByOne(rows: Iterable<unknown>): Iterable<Row[]> {
  for (const row of rows) yield [toRow(row)];
}

function toRow(raw: unknown): Row {
  const row = raw as Row;
  for (const column in row) {
    const value = row[column];
    if (typeof value === "bigint") row[column] = narrowed(value);
    else if (value instanceof ArrayBuffer) row[column] = Buffer.from(value);
  }
  return row;
}

/** Makes the file, if it is new, readable by its owner alone. SQLite gives its side files the same mode. */
function privateFile(path: string): string {
  try {
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return realpathSync(path);
}

/** An open transaction on a side file is a lock that the system drops however the process ends. */
function lockForServer(path: string): Libsql.Database {
  const lock = new Libsql(privateFile(`${path}-lock`));
  try {
    // The short wait covers a server that has been killed but is not yet gone.
    lock.exec("pragma busy_timeout = 500; pragma journal_mode = memory; begin exclusive");
    return lock;
  } catch (error) {
    lock.close();
    if (codeOf(error) !== "SQLITE_BUSY") throw error;
    throw new StoreError(
      `Another gateway is already serving ${path}. A server on SQLite counts budgets and rate limits in its own ` +
        "memory, so two cannot share a file. Stop the other one, or move both to PostgreSQL.",
    );
  }
}

function codeOf(error: unknown): string {
  return typeof error === "object" && error !== null && "code" in error ? String(error.code) : "";
}
