import { setTimeout } from "node:timers/promises";
import { sql } from "kysely";
import type { Database } from "./database.ts";
import type { Tables } from "./schema.ts";

const PATIENCE_MS = 5_000;

/**
 * Waits for the transactions that are writing to the table now, without holding them up. PostgreSQL draws a counter's
 * numbers in one order and may commit them in another; after this, no number below one already seen can still appear.
 */
export async function outlastWriters(database: Database, table: keyof Tables): Promise<void> {
  if (database.engine === "sqlite") return;
  const query = sql<{ writer: string }>`
    select virtualtransaction as writer from pg_locks
    where relation = ${table}::regclass and mode = 'RowExclusiveLock'
      and database = (select oid from pg_database where datname = current_database())`;
  const writers = async () => (await query.execute(database.query)).rows.map(({ writer }) => writer);
  const deadline = performance.now() + PATIENCE_MS;
  let remaining = await writers();
  while (remaining.length > 0) {
    if (performance.now() > deadline) throw new Error(`A transaction on the table ${table} is not ending.`);
    await setTimeout(2);
    const current = await writers();
    remaining = remaining.filter((writer) => current.includes(writer));
  }
}
