import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { loadSettings } from "../settings/load.ts";
import type { Settings } from "../settings/schema.ts";
import { backUp, copyDatabase } from "../store/copy.ts";
import { Database, isPostgres } from "../store/database.ts";
import { StoreError } from "../store/engine.ts";

interface Options {
  config?: string;
  from?: string;
}

export function addDbCommands(parent: Command): void {
  const command = (usage: string, description: string) =>
    parent
      .command(usage)
      .description(description)
      .option("-c, --config <file>", "the settings file")
      .option("--from <database>", "a file or a postgres:// address, in place of the settings' database");
  command("copy <target>", "copy everything into an empty database: a file, or a postgres:// address").action(copy);
  command("backup <file>", "write a consistent copy, even of a running database, to a new SQLite file").action(backup);
}

export function settingsOf({ config }: { config?: string }): Settings {
  return loadSettings({ file: config, env: process.env, cwd: process.cwd() });
}

/** Keeps a command that is run in the wrong folder from working on a new, empty database. */
export function existing(location: string): string {
  if (isPostgres(location) || existsSync(location)) return location;
  throw new StoreError(`There is no database at ${location}. Run this in the gateway's folder, or pass --config.`);
}

function sourceOf(options: Options): string {
  return existing(options.from ?? settingsOf(options).database);
}

async function copy(target: string, options: Options): Promise<void> {
  const rowCounts = await Database.use(sourceOf(options), (from) =>
    Database.use(target, (to) => copyDatabase(from, to)),
  );
  for (const [table, rows] of Object.entries(rowCounts)) console.log(`${String(rows).padStart(10)}  ${table}`);
  console.log("Copied. Set `database` in the settings to the new one.");
}

async function backup(file: string, options: Options): Promise<void> {
  if (isPostgres(file))
    throw new StoreError("A backup is a file. To fill a PostgreSQL database, use `dragoman db copy`.");
  await Database.use(sourceOf(options), (source) => backUp(source, resolve(file)));
  console.log(`Backed up to ${resolve(file)}`);
}
