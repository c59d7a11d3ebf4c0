import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Database } from "../../src/store/database.ts";
import { migrate, tableNames } from "../../src/store/migration.ts";
import { MIGRATIONS } from "../../src/store/schema.ts";

/** The path of a SQLite file that does not exist yet, and goes when the test ends. */
export function newSqlite() {
  const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "dragoman.db");
}

/** Opens a database until the test ends, or until it is closed. */
export async function open(location, role = "server") {
  return closedOnce(await Database.open(await location, role));
}

/** Opens a new database as a version with only the first migration would leave it. */
export async function outdated(location) {
  const database = await open(location, "command");
  const { query, engine } = database;
  for (const table of await tableNames(query, engine)) await query.schema.dropTable(table).execute();
  await migrate(query, engine, MIGRATIONS.slice(0, 1));
  return database;
}

export function closedOnce(resource) {
  const close = resource.close.bind(resource);
  let closing;
  resource.close = () => (closing ??= close());
  onTestFinished(() => resource.close());
  return resource;
}
