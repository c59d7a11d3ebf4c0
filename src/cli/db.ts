import { resolve } from "node:path";
import type { Command } from "commander";
import { backUp, copyDatabase } from "../store/copy.ts";
import { Database, isPostgres } from "../store/database.ts";
import { StoreError } from "../store/engine.ts";
import { existing, settingsOf } from "./installation.ts";
import { configOption } from "./options.ts";

interface Options {
  config?: string;
  from?: string;
}

export function addDbCommands(parent: Command): void {
  parent.description("Back up the database, or move it between SQLite and PostgreSQL.");
  const command = (usage: string, description: string) =>
    parent
      .command(usage)
      .description(description)
      .addOption(configOption())
      .option("--from <database>", "a file or a postgres:// address, in place of the settings' database");
  command("copy <target>", "copy everything into an empty database: a file, or a postgres:// address").action(copy);
  command("backup <file>", "write a consistent copy, even of a running database, to a new SQLite file").action(backup);
}

function sourceOf(options: Options): string {
  return existing(options.from ?? settingsOf(options).database);
}

async function copy(target: string, options: Options): Promise<void> {
  const fillTarget = (from: Database) => Database.use(target, (to) => copyDatabase(from, to));
  const rowCounts = await Database.use(sourceOf(options), fillTarget, "copy");
  for (const [table, rows] of Object.entries(rowCounts)) console.log(`${String(rows).padStart(10)}  ${table}`);
  console.log("Copied. Set `database` in the settings to the new one.");
}

async function backup(file: string, options: Options): Promise<void> {
  if (isPostgres(file))
    throw new StoreError("A backup is a file. To fill a PostgreSQL database, use `dragoman db copy`.");
  await Database.use(sourceOf(options), (source) => backUp(source, resolve(file)), "backup");
  console.log(`Backed up to ${resolve(file)}`);
}
