// Finds the settings and the database that a command works on.
import { existsSync } from "node:fs";
import { loadSettings } from "../settings/load.ts";
import type { Settings } from "../settings/schema.ts";
import { isPostgres } from "../store/database.ts";
import { StoreError } from "../store/engine.ts";

export const WRONG_FOLDER_ADVICE = "run this in the gateway's folder, or pass --config.";

export function settingsOf({ config }: { config?: string }): Settings {
  return loadSettings({ file: config, env: process.env, cwd: process.cwd() });
}

export function isMissing(database: string): boolean {
  return !isPostgres(database) && !existsSync(database);
}

/** Keeps a command that is run in the wrong folder from working on a new, empty database. */
export function existing(database: string): string {
  if (isMissing(database)) throw new StoreError(`There is no database at ${database}: ${WRONG_FOLDER_ADVICE}`);
  return database;
}
