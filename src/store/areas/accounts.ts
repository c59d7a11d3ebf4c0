import { type ColumnDefinitionBuilder, type CreateTableBuilder, type Generated, sql } from "kysely";
import type { Builder, Migration } from "../migration.ts";

/** Picodollars, read as a bigint where a number would round them. */
type Money = number | bigint;

export interface KeyRow {
  id: string;
  name: string;
  /** SHA-256 of the secret. Null for an admin key that comes from the settings. */
  hash: string | null;
  /** The start of the secret, to recognise it by. */
  prefix: string;
  /** JSON: the budget, rate limits, models, grants and expiry. */
  limits: string;
  created_at: number;
  revoked_at: number | null;
  /** Rises with every change to any key, so that gateways can ask what is new. */
  revision: number;
}

export interface TokenColumns {
  input: number;
  cache_read: number;
  cache_write_5m: number;
  cache_write_1h: number;
  output: number;
  reasoning: number;
  web_searches: number;
}

/** What reports filter or add up has a column. The rest is in `detail`, because each column slows every request. */
export interface LedgerRow extends TokenColumns {
  seq: Generated<number>;
  key_id: string;
  at: number;
  status: number;
  failed: number;
  model: string;
  provider: string;
  id: string;
  cost: Money;
  saved: Money;
  duration_ms: number;
  first_token_ms: number | null;
  detail: string;
}

export interface UsageSums extends TokenColumns {
  requests: number;
  errors: number;
  /** Cost is summed in two parts, because 64 bits of picodollars end at nine million dollars. */
  cost_micros: number;
  cost_picos: number;
  saved: number;
  duration_ms: number;
  first_token_ms: number;
  first_tokens: number;
}

/** Sums of the ledger over one span of time. A dimension that the rollup does not keep is empty. */
interface UsageRow extends UsageSums {
  rollup: number;
  start: number;
  key_id: string;
  model: string;
  provider: string;
  first_seq: number;
  last_seq: number;
}

export interface AccountTables {
  keys: KeyRow;
  ledger: LedgerRow;
  usage: UsageRow;
  /** Named counters: the keys' revision, and how much of the ledger is rolled up. */
  marks: { name: "keys" | "ledger"; value: number };
  /** Used on PostgreSQL only. A key's row is also the lock under which its budget is reserved. */
  rate_windows: { key_id: string; seconds: string };
  /** Used on PostgreSQL only. */
  reservations: { id: string; key_id: string; gateway_id: string; amount: Money };
}

export const accountMigrations: Migration[] = [{ name: "accounts-1", up: createTables }];

const TOKENS = ["input", "cache_read", "cache_write_5m", "cache_write_1h", "output", "reasoning", "web_searches"];
const primaryKey = (column: ColumnDefinitionBuilder) => column.primaryKey();

function required(type: "text" | "bigint" | "double precision", ...names: string[]) {
  return (table: CreateTableBuilder<string, string>) =>
    names.reduce((built, name) => built.addColumn(name, type, (column) => column.notNull()), table);
}

async function createTables({ schema, engine, counter }: Builder): Promise<void> {
  const usage = schema
    .createTable("usage")
    .$call(required("bigint", "rollup", "start"))
    .$call(required("text", "key_id", "model", "provider"))
    .$call(required("bigint", "first_seq", "last_seq", "requests", "errors", ...TOKENS, "cost_micros", "cost_picos"))
    .$call(required("double precision", "saved"))
    .$call(required("bigint", "duration_ms", "first_token_ms", "first_tokens"))
    .addPrimaryKeyConstraint("usage_key", ["rollup", "start", "key_id", "model", "provider"]);
  const steps = [
    schema
      .createTable("keys")
      .addColumn("id", "text", primaryKey)
      .addColumn("hash", "text")
      .$call(required("text", "name", "prefix", "limits"))
      .$call(required("bigint", "created_at", "revision"))
      .addColumn("revoked_at", "bigint"),
    schema.createIndex("keys_by_revision").on("keys").column("revision"),
    schema
      .createTable("ledger")
      .addColumn("seq", counter, primaryKey)
      .$call(required("text", "key_id"))
      .$call(required("bigint", "at", "status", "failed"))
      .$call(required("text", "model", "provider", "id"))
      .$call(required("bigint", ...TOKENS, "cost", "saved", "duration_ms"))
      .addColumn("first_token_ms", "bigint")
      .$call(required("text", "detail")),
    schema.createIndex("ledger_by_id").unique().on("ledger").column("id"),
    // Costs a request that succeeds nothing, and spares a search for a rare failure the rest of the ledger.
    schema.createIndex("ledger_failures").on("ledger").column("seq").where(sql.ref("failed"), "=", 1),
    engine === "sqlite" ? usage.modifyEnd(sql`without rowid`) : usage,
    schema.createTable("marks").addColumn("name", "text", primaryKey).$call(required("bigint", "value")),
    schema.createTable("rate_windows").addColumn("key_id", "text", primaryKey).$call(required("text", "seconds")),
    schema
      .createTable("reservations")
      .addColumn("id", "text", primaryKey)
      .$call(required("text", "key_id", "gateway_id"))
      .$call(required("bigint", "amount")),
    schema.createIndex("reservations_by_key").on("reservations").column("key_id"),
  ];
  // On SQLite this index would cost a page write for each request, so the rollups narrow the search instead.
  if (engine === "postgres") steps.push(schema.createIndex("ledger_by_key").on("ledger").columns(["key_id", "seq"]));
  for (const step of steps) await step.execute();
}
