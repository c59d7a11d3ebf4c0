import type { Command } from "commander";
import type * as z from "zod";
import { Keys } from "../accounts/keys.ts";
import { PERIODS } from "../accounts/periods.ts";
import {
  type IssuedKeyRecord,
  issuedKeyRecordOf,
  type KeyRecord,
  keyChanges,
  keyRecordOf,
  keyRecords,
  limitsOf,
  newKey,
} from "../server/admin/key-records.ts";
import { explain } from "../settings/problems.ts";
import { Database } from "../store/database.ts";
import { StoreError } from "../store/engine.ts";
import { existing, isMissing, settingsOf, WRONG_FOLDER_ADVICE } from "./installation.ts";
import { configOption } from "./options.ts";
import { columns } from "./table.ts";

interface Options extends Partial<Record<keyof typeof LIMIT_OPTIONS | "config" | "name", string>> {
  json?: boolean;
}

/** What a command has to say, as data and as text. */
type Outcome = [json: unknown, text: string];

const list = (text: string) => text.split(",").map((item) => item.trim());

/** Each option, with the field of the admin API that it sets. */
const LIMIT_OPTIONS = {
  budget: { field: "budget_usd", value: "usd", read: String, help: "the most that the key may spend" },
  period: {
    field: "budget_period",
    value: "period",
    read: String,
    help: `what the budget covers: ${PERIODS.join(", ")}`,
  },
  models: { field: "models", value: "ids", read: list, help: "the models it may use, such as gpt-5.6-terra,claude-*" },
  grants: {
    field: "grants",
    value: "ids",
    read: list,
    help: "vector stores, containers and gs:// prefixes it may use, or metrics",
  },
  rpm: { field: "rpm", value: "number", read: Number, help: "requests a minute" },
  tpm: { field: "tpm", value: "number", read: Number, help: "tokens a minute" },
  expires: { field: "expires_at", value: "time", read: String, help: "a date, or a time with its zone" },
};

export function addKeyCommands(parent: Command): void {
  parent.description("Manage keys in the gateway's database, whether or not the gateway is running.");
  const command = (usage: string, description: string) =>
    parent.command(usage).description(description).addOption(configOption()).option("--json", "print JSON");
  withLimits(command("create <name>", "create a key, and show its secret once")).action(create);
  command("list", "list keys, with their spend").action(listKeys);
  withLimits(command("change <id>", "change a key; the value `none` lifts a limit"))
    .option("--name <name>", "a new name")
    .action(change);
  command("revoke <id>", "revoke a key for good").action(revoke);
  command("rotate <id>", "replace a key's secret, keeping its id, spend and stored state").action(rotate);
  command("reset-admin", "replace a lost admin key").action(resetAdmin);
}

function withLimits(command: Command): Command {
  for (const [name, { value, help }] of Object.entries(LIMIT_OPTIONS)) command.option(`--${name} <${value}>`, help);
  return command;
}

function create(name: string, options: Options) {
  const input = inputOf(newKey, { ...options, name });
  const location = settingsOf(options).database;
  if (isMissing(location))
    console.error(`Starting a new database at ${location}. If you have one already, ${WRONG_FOLDER_ADVICE}`);
  return run(location, options, async (keys, database) =>
    issued(await issuedKeyRecordOf(database, await keys.create(name, limitsOf(input)))),
  );
}

function listKeys(options: Options) {
  return runOnExisting(options, async (keys, database) => {
    const records = await keyRecords(database, await keys.list());
    return [records, records.length > 0 ? table(records) : "No keys yet. Make one with: dragoman keys create NAME"];
  });
}

function change(id: string, options: Options) {
  const input = inputOf(keyChanges, options);
  if (Object.values(input).every((value) => value === undefined)) {
    throw new Error("Name what to change, such as --budget 20. Add --help for the other options.");
  }
  return runOnExisting(options, async (keys, database) =>
    shown(await keyRecordOf(database, await keys.change(id, input.name, limitsOf(input)))),
  );
}

function revoke(id: string, options: Options) {
  return runOnExisting(options, async (keys, database) => shown(await keyRecordOf(database, await keys.revoke(id))));
}

function rotate(id: string, options: Options) {
  return runOnExisting(options, async (keys, database) =>
    issued(await issuedKeyRecordOf(database, await keys.rotate(id))),
  );
}

function resetAdmin(options: Options) {
  if (settingsOf(options).admin_key !== undefined) {
    throw new StoreError(
      "The admin key is set by admin_key in the settings, or by DRAGOMAN_ADMIN_KEY. Change it there.",
    );
  }
  return runOnExisting(options, async (keys) => {
    const key = await keys.resetAdminKey();
    return [{ key }, `The new admin key, shown only this once:\n${key}`];
  });
}

type Task = (keys: Keys, database: Database) => Promise<Outcome>;

function runOnExisting(options: Options, task: Task): Promise<void> {
  return run(existing(settingsOf(options).database), options, task);
}

function run(location: string, options: Options, task: Task): Promise<void> {
  return Database.use(location, async (database) => {
    const [json, text] = await task(await Keys.load(database), database);
    console.log(options.json ? JSON.stringify(json, undefined, 2) : text);
  });
}

/** Checks the options by the admin API's rules, and names the one at fault. */
function inputOf<T>(schema: z.ZodType<T>, options: Options): T {
  const { data, error } = schema.safeParse({ ...fieldsOf(options), name: options.name }, { error: explain });
  if (!error) return data;
  const faults = error.issues.map(({ path, message }) => {
    const option = Object.entries(LIMIT_OPTIONS).find(([, { field }]) => field === path[0])?.[0];
    return `${option ? `--${option}` : "The name"} ${message}`;
  });
  throw new Error(faults.join("\n"));
}

function fieldsOf(options: Options): Record<string, unknown> {
  const given = new Map(Object.entries(options));
  const fields = Object.entries(LIMIT_OPTIONS).map(([name, { field, read }]) => {
    const text = given.get(name);
    return [field, text === undefined ? undefined : text === "none" ? null : read(text)];
  });
  return Object.fromEntries(fields);
}

function shown(record: KeyRecord): Outcome {
  return [record, table([record])];
}

function issued(record: IssuedKeyRecord): Outcome {
  return [record, `${table([record])}\n\nThe secret, shown only this once:\n${record.key}`];
}

function table(records: KeyRecord[]): string {
  const heading = ["ID", "NAME", "KEY", "STATUS", "SPENT", "LIMITS"];
  const rows = [
    heading,
    ...records.map((key) => [
      key.id,
      key.name,
      `${key.key_prefix}…`,
      key.status,
      `$${key.spent_usd_exact}`,
      limitsText(key),
    ]),
  ];
  return columns(rows);
}

function limitsText({ budget_usd, budget_period, rpm, tpm, models, grants, expires_at }: KeyRecord): string {
  const limits = [
    budget_usd !== null && `$${budget_usd} ${budget_period === "total" ? "in total" : `a ${budget_period}`}`,
    rpm && `${rpm} rpm`,
    tpm && `${tpm} tpm`,
    models && `models ${models}`,
    grants.length > 0 && `grants ${grants}`,
    expires_at && `until ${expires_at}`,
  ];
  return limits.filter(Boolean).join("; ") || "none";
}
