import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import Libsql from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { Gateways } from "../../src/store/gateways.ts";
import { RefusedWrite } from "../../src/store/group-commit.ts";
import { storeCases } from "./cases.ts";
import { newSqlite, open } from "./places.ts";

const gateway = (id) => ({ table: "gateways", row: { id, started_at: 1, seen_at: 1 } });

storeCases(newSqlite);

test.skipIf(process.platform === "win32")("only the owner can read the database and its side files", async () => {
  const path = newSqlite();
  await open(path);
  const modes = readdirSync(dirname(path)).map((name) => statSync(join(dirname(path), name)).mode & 0o777);
  expect(modes).toEqual([0o600, 0o600, 0o600, 0o600]);
});

test("a file that is not ours is refused with its bytes unchanged", async () => {
  const [text, foreign] = [newSqlite(), newSqlite()];
  writeFileSync(text, "Dear diary, this is not a database. ".repeat(50));
  new Libsql(foreign).exec("create table orders (id)");
  for (const path of [text, foreign]) {
    const before = readFileSync(path);
    await expect(open(path)).rejects.toThrow(/not a database|another program/);
    expect(readFileSync(path)).toEqual(before);
    expect(readdirSync(dirname(path))).toEqual(["dragoman.db"]);
  }
});

test("a folder that is missing, or in the file's place, is named", async () => {
  const folder = dirname(newSqlite());
  await expect(open(join(folder, "missing", "a.db"))).rejects.toThrow(/Cannot open the database .*missing/);
  await expect(open(folder)).rejects.toThrow(`Cannot open the database ${folder}`);
});

test("a second server is refused under any name, while commands work beside the first", async () => {
  const path = newSqlite();
  const server = await open(path);
  symlinkSync(path, `${path}.link`);
  await expect(open(`${path}.link`)).rejects.toThrow(/Another gateway is already serving.*PostgreSQL/);
  await (await open(path, "command")).commit([gateway("a")]);
  expect(await server.query.selectFrom("gateways").select("id").execute()).toEqual([{ id: "a" }]);
});

test("after kill -9 the next server starts, with every commit that had resolved", async () => {
  const path = newSqlite();
  const program = fileURLToPath(new URL("writer.ts", import.meta.url));
  const writer = spawn(process.execPath, ["--import", "tsx", program, path], { env: {} });
  onTestFinished(() => writer.kill("SIGKILL"));
  let printed = "";
  writer.stdout.on("data", (chunk) => (printed += chunk));
  await vi.waitUntil(() => printed.length > 1000, { timeout: 20_000 });
  await expect(open(path)).rejects.toThrow("Another gateway");
  writer.kill("SIGKILL");
  const [database] = await Promise.all([open(path), once(writer, "close")]);
  const stored = new Set((await database.query.selectFrom("gateways").select("id").execute()).map(({ id }) => id));
  expect(printed.split("\n").filter((id) => id && !stored.has(id))).toEqual([]);
});

test("a server that crashed is dead as soon as the next one starts", async () => {
  const database = await open(newSqlite());
  await database.commit([{ table: "gateways", row: { id: "crashed", started_at: 1, seen_at: Date.now() } }]);
  const gateways = await Gateways.join(database, expect.unreachable);
  expect(await gateways.dead()).toEqual(["crashed"]);
  await gateways.leave();
});

test("commits fail while another process holds the file, and work again afterwards", async () => {
  const path = newSqlite();
  const database = await open(path);
  const other = new Libsql(path);
  other.exec("begin immediate");
  const failure = await database.commit([gateway("a")]).catch((error) => error);
  expect(failure).toMatchObject({ name: "DatabaseOutage", cause: { code: "SQLITE_BUSY" } });
  expect(failure).not.toBeInstanceOf(RefusedWrite);
  await expect(database.query.transaction().execute(async () => {})).rejects.toThrow("locked");
  await expect(database.query.deleteFrom("gateways").returning("id").execute()).rejects.toThrow("locked");
  other.exec("rollback");
  await database.commit([gateway("b"), { table: "gateways", removeId: "none" }]);
  await database.commit([gateway("c"), gateway("d")]);
  expect(other.prepare("select id from gateways").pluck().all()).toEqual(["b", "c", "d"]);
});
