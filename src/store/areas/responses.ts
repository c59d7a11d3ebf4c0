import { type ColumnDefinitionBuilder, type Generated, sql } from "kysely";
import type { Builder, Migration } from "../migration.ts";

/** One turn. What came before it is in its ancestors' rows, which last as long as it does. */
export interface ResponseRow {
  /** Begins with the time, so that expiry needs no index. */
  id: string;
  key_id: string;
  parent_id: string | null;
  status: string;
  /** 1 for a deleted response that something still continues from. */
  is_deleted: number;
  channel: string | null;
  /** The id of the provider's own copy. */
  provider_id: string | null;
  /** This and the rest are JSON: see src/state/rows.ts. */
  setup: string;
  input: string;
  output: string;
  head: string;
  shared: string;
}

export interface ResponseTables {
  responses: ResponseRow;
  /** Where each item that has an id of its own is. Some servers repeat their item ids. */
  response_items: { id: string; response_id: string };
  /** Running responses that are in the background or continue a stored one. Neither they nor their parents are erased. */
  response_runs: {
    id: string;
    parent_id: string | null;
    gateway_id: string;
    is_cancelled: number;
    /** JSON: the ledger row of a background run whose gateway dies. */
    charge: string | null;
  };
  /** A background stream in pieces, each with the number of its last event. */
  response_events: { response_id: string; last: number; events: string };
  /** Erased responses of which a provider may still have a copy. */
  provider_copies: { id: string; channel: string; provider_id: string };
  conversations: { id: string; key_id: string; created_at: number; metadata: string };
  conversation_items: { position: Generated<number>; conversation_id: string; id: string; item: string };
}

const primaryKey = (column: ColumnDefinitionBuilder) => column.primaryKey();
const notNull = (column: ColumnDefinitionBuilder) => column.notNull();

async function createResponses({ schema, engine }: Builder): Promise<void> {
  await schema
    .createTable("responses")
    .addColumn("id", "text", primaryKey)
    .addColumn("key_id", "text", notNull)
    .addColumn("parent_id", "text")
    .addColumn("status", "text", notNull)
    .addColumn("is_deleted", "bigint", notNull)
    .addColumn("channel", "text")
    .addColumn("provider_id", "text")
    .addColumn("setup", "text", notNull)
    .addColumn("input", "text", notNull)
    .addColumn("output", "text", notNull)
    .addColumn("head", "text", notNull)
    .addColumn("shared", "text", notNull)
    .execute();
  const index = (name: string, column: string) => schema.createIndex(name).on("responses").column(column);
  await index("responses_by_parent", "parent_id").where(sql.ref("parent_id"), "is not", null).execute();
  await index("responses_deleted", "id").where(sql.ref("is_deleted"), "=", 1).execute();
  await schema
    .createTable("response_items")
    .addColumn("id", "text", notNull)
    .addColumn("response_id", "text", notNull)
    .addPrimaryKeyConstraint("response_items_key", ["id", "response_id"])
    .modifyEnd(sql.raw(engine === "sqlite" ? "without rowid" : ""))
    .execute();
  await schema
    .createTable("provider_copies")
    .addColumn("id", "text", primaryKey)
    .addColumn("channel", "text", notNull)
    .addColumn("provider_id", "text", notNull)
    .execute();
}

async function createRuns({ schema }: Builder): Promise<void> {
  await schema
    .createTable("response_runs")
    .addColumn("id", "text", primaryKey)
    .addColumn("parent_id", "text")
    .addColumn("gateway_id", "text", notNull)
    .addColumn("is_cancelled", "bigint", notNull)
    .addColumn("charge", "text")
    .execute();
  await schema
    .createTable("response_events")
    .addColumn("response_id", "text", notNull)
    .addColumn("last", "bigint", notNull)
    .addColumn("events", "text", notNull)
    .addPrimaryKeyConstraint("response_events_key", ["response_id", "last"])
    .execute();
}

async function createConversations({ schema, counter }: Builder): Promise<void> {
  await schema
    .createTable("conversations")
    .addColumn("id", "text", primaryKey)
    .addColumn("key_id", "text", notNull)
    .addColumn("created_at", "bigint", notNull)
    .addColumn("metadata", "text", notNull)
    .execute();
  await schema
    .createTable("conversation_items")
    .addColumn("position", counter, primaryKey)
    .addColumn("conversation_id", "text", notNull)
    .addColumn("id", "text", notNull)
    .addColumn("item", "text", notNull)
    .execute();
  const index = (name: string) => schema.createIndex(name).on("conversation_items");
  await index("conversation_items_in_order").columns(["conversation_id", "position"]).execute();
  await index("conversation_items_by_id").column("id").execute();
}

export const responseMigrations: Migration[] = [
  { name: "responses-1", up: createResponses },
  { name: "response-runs-1", up: createRuns },
  { name: "conversations-1", up: createConversations },
];
