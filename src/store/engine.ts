import type { CompiledQuery, DatabaseConnection, Dialect, Driver, QueryResult } from "kysely";

export type EngineName = "sqlite" | "postgres";
export type Row = Record<string, unknown>;

/** SQL with parameters that are already fit to store. */
export interface Statement {
  sql: string;
  parameters: unknown[];
  /** One of the few statements that run all the time. */
  isFrequent?: boolean;
}

/** All that differs between the two databases. */
export interface Engine {
  name: EngineName;
  dialect: Dialect;
  /** For long reads, which must not hold up the event loop or a commit. */
  readerDialect: Dialect;
  /** Runs the statements as one transaction. */
  apply(statements: Statement[]): Promise<void> | undefined;
  /** Whether the error blames the statement, as opposed to a database that cannot be written. */
  blamesStatement(error: unknown): boolean;
  /** Called once the database is known to be ours, and so may be changed. */
  adopt(): void;
  close(): Promise<void>;
}

/** A connection, for one user at a time. */
export interface Session {
  query(sql: string, parameters: unknown[]): Promise<QueryResult<Row>>;
  /** Reads a result of any size in pieces. Needs a transaction. */
  stream?(sql: string, parameters: unknown[], pieceSize: number): AsyncIterable<Row[]> | Iterable<Row[]>;
  release(): void;
}

/** A database that cannot be used, with a message for the operator. */
export class StoreError extends Error {
  override name = "StoreError";
}

/** PostgreSQL refuses NUL in text and SQLite cuts the text there. Both drivers replace lone surrogates themselves. */
export function storable(value: unknown): unknown {
  if (typeof value === "string") return value.includes("\0") ? value.replaceAll("\0", "\uFFFD") : value;
  if (typeof value === "number" || typeof value === "bigint") return value;
  if (value === undefined || value === null) return null;
  if (typeof value === "boolean") return Number(value);
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  throw new TypeError("Only text, numbers and bytes can be stored.");
}

/** Integers are read as numbers, except those that a number would round. */
export function narrowed(integer: bigint): number | bigint {
  const number = Number(integer);
  return Number.isSafeInteger(number) ? number : integer;
}

export function driverOver(connect: () => Promise<Session>, begin: { write: string; read: string }): Driver {
  const sessions = new WeakMap<DatabaseConnection, Session>();
  const run = async (connection: DatabaseConnection, sql: string) => {
    await sessions.get(connection)?.query(sql, []);
  };
  return {
    async acquireConnection() {
      const session = await connect();
      const connection = connectionOver(session);
      sessions.set(connection, session);
      return connection;
    },
    releaseConnection: async (connection) => sessions.get(connection)?.release(),
    beginTransaction: (connection, { accessMode }) =>
      run(connection, accessMode === "read only" ? begin.read : begin.write),
    commitTransaction: (connection) => run(connection, "commit"),
    // A rollback fails where the first error has ended the transaction, and that error is the one to report.
    rollbackTransaction: (connection) => run(connection, "rollback").catch(() => {}),
    init: async () => {},
    destroy: async () => {},
  };
}

// The casts are Kysely's contract: the query knows the type of its rows, and a driver cannot.
function connectionOver(session: Session): DatabaseConnection {
  return {
    executeQuery: <R>({ sql, parameters }: CompiledQuery) =>
      session.query(sql, parameters.map(storable)) as Promise<QueryResult<R>>,
    async *streamQuery<R>({ sql, parameters }: CompiledQuery, pieceSize = 100) {
      if (!session.stream) throw new Error("This connection cannot stream.");
      for await (const rows of session.stream(sql, parameters.map(storable), pieceSize)) yield { rows: rows as R[] };
    },
  };
}
