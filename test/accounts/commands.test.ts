import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { addDbCommands } from "../../src/cli/db.ts";
import { addKeyCommands } from "../../src/cli/keys.ts";
import { tableNames } from "../../src/store/migration.ts";
import { newSqlite, open, outdated } from "../store/places.ts";
import { charge, spent, start } from "./fixtures.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

function installation(settings = {}) {
  vi.stubEnv("DRAGOMAN_ADMIN_KEY", undefined);
  const database = newSqlite();
  const config = join(dirname(database), "dragoman.yaml");
  writeFileSync(config, JSON.stringify({ database, providers: { demo: { type: "demo" } }, ...settings }));
  async function dragoman(...words) {
    const printed = [];
    vi.spyOn(console, "log").mockImplementation((line) => printed.push(line));
    const program = new Command().exitOverride();
    addKeyCommands(program.command("keys"));
    addDbCommands(program.command("db"));
    await program.parseAsync([...words, "--config", config], { from: "user" });
    return words.includes("--json") ? JSON.parse(printed.join("\n")) : printed.join("\n");
  }
  return { database, dragoman };
}

test("the key commands work beside a running server", async () => {
  const { database, dragoman } = installation();
  const accounts = await start(database);
  const limits = ["--budget", "20", "--period", "month", "--models", "a, b-*", "--rpm", "5"];
  const { id, key } = await dragoman("keys", "create", "ci", ...limits, "--json");
  await charge(accounts, await accounts.authenticate(key), { input: 250_000 });
  expect(await dragoman("keys", "list")).toMatch(
    /ci +sk-dm-\w{4}… +active +\$0\.25 +\$20 a month; 5 rpm; models a,b-\*$/,
  );
  const changed = await dragoman("keys", "change", id, "--rpm", "none", "--name", "cd", "--json");
  expect(changed).toMatchObject({ name: "cd", rpm: null, budget_usd: 20 });
  const secret = (await dragoman("keys", "rotate", id)).split("\n").at(-1);
  expect((await accounts.authenticate(secret)).id).toBe(id);
  expect(await dragoman("keys", "revoke", id, "--json")).toMatchObject({ status: "revoked" });
  expect((await accounts.authenticate((await dragoman("keys", "reset-admin", "--json")).key)).admin).toBe(true);
});

test("a command says what is wrong", async () => {
  const { dragoman } = installation({ admin_key: "a-long-admin-key-for-tests" });
  await expect(dragoman("keys", "list")).rejects.toThrow("There is no database at");
  await expect(dragoman("keys", "create", "ci", "--budget", "ten")).rejects.toThrow(
    "--budget must be an amount of USD",
  );
  await expect(dragoman("keys", "create", "ci", "--rpm", "fast")).rejects.toThrow("--rpm must be a number");
  await expect(dragoman("keys", "create", "ci", "--period", "monthly")).rejects.toThrow("Did you mean month?");
  await expect(dragoman("keys", "change", "key_1")).rejects.toThrow("Name what to change");
  await expect(dragoman("keys", "reset-admin")).rejects.toThrow("Change it there");
});

test.each(["copy", "backup"])("db %s carries keys and spend over", async (action) => {
  const { database, dragoman } = installation();
  const accounts = await start(database);
  const { key, secret } = await accounts.keys.create("ci");
  await charge(accounts, key, { input: 250_000 });
  const target = newSqlite();
  await dragoman("db", action, target);
  const moved = await start(target);
  expect(await spent(moved, moved.authenticate(secret))).toBe("0.25");
});

test("an older version's database is backed up as it is, and is not copied", async () => {
  const { database, dragoman } = installation();
  const [old, backup] = [await outdated(database), newSqlite()];
  await dragoman("db", "backup", backup);
  await expect(dragoman("db", "copy", newSqlite())).rejects.toThrow("older than this version");
  for (const { query } of [old, await open(backup, "backup")]) {
    expect((await tableNames(query, "sqlite")).sort()).toEqual(["dragoman_migrations", "gateways"]);
  }
});
