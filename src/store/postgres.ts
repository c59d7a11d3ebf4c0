import { type Dialect, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler } from "kysely";
import pg from "pg";
import { DatabaseOutage } from "../conversation/errors.ts";
import { driverOver, type Engine, narrowed, type Row, type Session, type Statement } from "./engine.ts";

// Bad data, a broken constraint, bad SQL and a value too large.
const STATEMENT_FAULTS = /^(22|23|42|54)/;
// A transaction that lost to another, as in a deadlock, may well work when repeated.
const CONFLICTS = /^40/;
const { INT8, NUMERIC } = pg.types.builtins;

export class PostgresEngine implements Engine {
  readonly name = "postgres";
  readonly dialect: Dialect;
  readonly readerDialect: Dialect;
  readonly #pools: Record<"commits" | "queries" | "reports", pg.Pool>;
  readonly #statementNames = new Map<string, string>();

  constructor(url: string) {
    // Separate pools, so that neither reports nor a queue of admissions can keep a commit waiting.
    this.#pools = { commits: pool(url, 1), queries: pool(url, 8), reports: pool(url, 2) };
    this.dialect = dialectOver(this.#pools.queries);
    this.readerDialect = dialectOver(this.#pools.reports);
  }

  adopt(): void {}

  async apply(statements: Statement[]): Promise<void> {
    const client = await this.#pools.commits.connect();
    const needsTransaction = statements.length > 1;
    try {
      if (needsTransaction) await client.query("begin");
      for (const { sql, parameters, isFrequent } of statements) {
        await client.query({ text: sql, values: parameters, name: isFrequent ? this.#nameOf(sql) : undefined });
      }
      if (needsTransaction) await client.query("commit");
      client.release();
    } catch (error) {
      const isUsable = this.blamesStatement(error) && (await client.query("rollback").then(Boolean, () => false));
      client.release(!isUsable);
      throw error;
    }
  }

  blamesStatement(error: unknown): boolean {
    return error instanceof pg.DatabaseError && STATEMENT_FAULTS.test(error.code ?? "");
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#pools).map((each) => each.end()));
  }

  #nameOf(sql: string): string {
    const name = this.#statementNames.get(sql) ?? `dragoman_${this.#statementNames.size}`;
    this.#statementNames.set(sql, name);
    return name;
  }
}

function pool(connectionString: string, max: number): pg.Pool {
  const types = new pg.TypeOverrides();
  types.setTypeParser(INT8, parseNumber);
  types.setTypeParser(NUMERIC, parseNumber);
  // A broken connection fails the query that uses it, and the pool opens another. Unheard, it would end the process.
  const ignore = () => {};
  return new pg.Pool({
    connectionString,
    max,
    types,
    application_name: "dragoman",
    keepAlive: true,
    connectionTimeoutMillis: 5_000,
    query_timeout: 30_000,
    // A frozen gateway must not keep its row locks from the others.
    idle_in_transaction_session_timeout: 15_000,
  })
    .on("error", ignore)
    .on("connect", (client) => client.on("error", ignore));
}

function parseNumber(text: string): number | bigint {
  return text.length < 16 || text.includes(".") ? Number(text) : narrowed(BigInt(text));
}

function dialectOver(connections: pg.Pool): Dialect {
  const begin = { write: "begin", read: "begin isolation level repeatable read read only" };
  return {
    createDriver: () => driverOver(async () => sessionOver(await connections.connect().catch(outage)), begin),
    createAdapter: () => new PostgresAdapter(),
    createQueryCompiler: () => new PostgresQueryCompiler(),
    createIntrospector: (db) => new PostgresIntrospector(db),
  };
}

function outage(error: unknown): never {
  throw new DatabaseOutage(error);
}

function sessionOver(client: pg.PoolClient): Session {
  let isBroken = false;
  async function query(sql: string, parameters: unknown[]) {
    try {
      const { rows, rowCount } = await client.query<Row>(sql, parameters);
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    } catch (error) {
      isBroken ||= !(error instanceof pg.DatabaseError) || error.severity === "FATAL";
      const isConflict = error instanceof pg.DatabaseError && CONFLICTS.test(error.code ?? "");
      throw isBroken || isConflict ? new DatabaseOutage(error) : error;
    }
  }
  return {
    query,
    async *stream(sql, parameters, pieceSize) {
      await query(`declare pieces cursor for ${sql}`, parameters);
      for (;;) {
        const { rows } = await query(`fetch ${pieceSize} from pieces`, []);
        if (rows.length === 0) break;
        yield rows;
      }
      await query("close pieces", []);
    },
    release: () => client.release(isBroken),
  };
}
