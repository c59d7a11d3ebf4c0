import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { backUp, copyDatabase } from "../../src/store/copy.ts";
import { Gateways } from "../../src/store/gateways.ts";
import { RefusedWrite } from "../../src/store/group-commit.ts";
import { migrate, tableNames } from "../../src/store/migration.ts";
import { MIGRATIONS } from "../../src/store/schema.ts";
import { newSqlite, open, outdated } from "./places.ts";

const gateway = (id, seen_at = 1) => ({ table: "gateways", row: { id, started_at: 1, seen_at } });
const gatewaysIn = (database) => database.query.selectFrom("gateways").selectAll().orderBy("id").execute();
const idsIn = async (database) => (await gatewaysIn(database)).map(({ id }) => id);

const notes = {
  name: "notes-1",
  up: ({ schema, bytes, counter }) =>
    schema
      .createTable("notes")
      .addColumn("seq", counter, (column) => column.primaryKey())
      .addColumn("text", "text")
      .addColumn("body", bytes)
      .addColumn("amount", "bigint")
      .execute(),
};

async function withNotes(location) {
  const database = await open(location);
  await migrate(database.query, database.engine, [...MIGRATIONS, notes]);
  return database;
}

/** What every database must do. `newLocation` gives an empty one. */
export function storeCases(newLocation) {
  describe("a commit", () => {
    test("keeps the writes of many callers", async () => {
      const database = await open(newLocation());
      const ids = Array.from({ length: 100 }, (_, index) => `g${100 + index}`);
      await Promise.all(ids.map((id) => database.commit([gateway(id)])));
      expect(await idsIn(database)).toEqual(ids);
    });

    test("fails only the caller with the bad row, and undoes the rest of its writes", async () => {
      const database = await open(newLocation());
      await database.commit([gateway("taken")]);
      const outcomes = await Promise.allSettled([
        database.commit([gateway("a")]),
        database.commit([gateway("undone"), gateway("taken")]),
        database.commit([gateway("null", null)]),
        database.commit([gateway("object", {})]),
        database.commit([gateway("undone too"), sql`delete from no_such_table`.compile(database.query)]),
        database.commit([gateway("b")]),
      ]);
      const refusals = outcomes.map(({ reason }) => reason instanceof RefusedWrite);
      expect(refusals).toEqual([false, true, true, true, true, false]);
      expect(await idsIn(database)).toEqual(["a", "b", "taken"]);
    });

    test("applies inserts, queries and removals in the order given, across callers", async () => {
      const database = await open(newLocation());
      await Promise.all([
        database.commit([gateway("a"), gateway("b")]),
        database.commit([database.query.updateTable("gateways").set({ seen_at: 2 }).compile()]),
        database.commit([gateway("c"), { table: "gateways", removeId: "b" }, gateway("b", 3)]),
        database.commit([{ table: "gateways", row: { seen_at: 4, id: "d", started_at: 1 } }]),
      ]);
      expect((await gatewaysIn(database)).map(({ id, seen_at }) => id + seen_at)).toEqual(["a2", "b3", "c1", "d4"]);
    });

    test("is not undone with a transaction that was open at the time", async () => {
      const database = await open(newLocation());
      let commit;
      const failing = database.query.transaction().execute(async (transaction) => {
        await transaction.insertInto("gateways").values(gateway("undone").row).execute();
        commit = database.commit([gateway("kept")]);
        await new Promise((resolve) => setTimeout(resolve, 20));
        throw new Error("changed my mind");
      });
      await expect(failing).rejects.toThrow("changed my mind");
      await commit;
      expect(await idsIn(database)).toEqual(["kept"]);
    });

    test("that is pending at close is made", async () => {
      const location = await newLocation();
      const database = await open(location);
      database.commit([gateway("last")]);
      await database.close();
      expect(await idsIn(await open(location))).toEqual(["last"]);
    });
  });

  describe("values", () => {
    test("text with NUL or a lone surrogate is stored and found, not cut or refused", async () => {
      const database = await withNotes(newLocation());
      const text = "a\0b\ud800c 😀";
      await database.commit([{ table: "notes", row: { text } }]);
      const found = await database.query.selectFrom("notes").select("text").where("text", "=", text).execute();
      expect(found).toEqual([{ text: "a\uFFFDb\uFFFDc 😀" }]);
    });

    test("bytes and 64-bit integers come back exactly", async () => {
      const database = await withNotes(newLocation());
      const rows = [
        { text: undefined, body: new Uint8Array([9, 0, 255]).subarray(1), amount: 2n ** 63n - 1n },
        { text: "", body: null, amount: Number.MAX_SAFE_INTEGER },
      ];
      await database.commit(rows.map((row) => ({ table: "notes", row })));
      expect(await database.query.selectFrom("notes").selectAll().orderBy("seq").execute()).toEqual([
        { seq: 1, text: null, body: Buffer.from([0, 255]), amount: 2n ** 63n - 1n },
        { seq: 2, ...rows[1] },
      ]);
    });

    test("the reader sees what was just committed, and survives a bad query", async () => {
      const database = await open(newLocation());
      await expect(sql`select nonsense`.execute(database.reader)).rejects.toThrow("nonsense");
      await database.commit([gateway("a")]);
      expect(await database.reader.selectFrom("gateways").selectAll().execute()).toEqual([gateway("a").row]);
    });
  });

  describe("opening", () => {
    test("refuses the database of a newer version", async () => {
      const location = await newLocation();
      await (await withNotes(location)).close();
      await expect(open(location)).rejects.toThrow(/newer version.*"notes-1"/);
    });

    test("refuses another program's database, and adds nothing to it", async () => {
      const location = await newLocation();
      const database = await open(location, "command");
      for (const table of await tableNames(database.query, database.engine)) {
        await database.query.schema.dropTable(table).execute();
      }
      await sql`create table orders (id text)`.execute(database.query);
      await expect(open(location)).rejects.toThrow(/another program's tables, such as "orders"/);
      expect(await tableNames(database.query, database.engine)).toEqual(["orders"]);
    });

    test("an older version's database is brought up to date by a server alone", async () => {
      const location = await newLocation();
      const old = await outdated(location);
      for (const role of old.engine === "sqlite" ? ["command", "copy"] : ["command", "copy", "backup"]) {
        await expect(open(location, role)).rejects.toThrow(/older than this version.*dragoman serve/);
      }
      expect(await tableNames(old.query, old.engine)).not.toContain("keys");
      await open(location, "server");
      expect(await tableNames(old.query, old.engine)).toContain("keys");
    });

    test("a migration that fails leaves nothing behind", async () => {
      const database = await open(newLocation());
      const broken = { name: "broken", up: () => Promise.reject(new Error("broken")) };
      await expect(migrate(database.query, database.engine, [...MIGRATIONS, notes, broken])).rejects.toThrow("broken");
      expect(await tableNames(database.query, database.engine)).not.toContain("notes");
    });
  });

  test("a gateway that has left is reported dead to the next", async () => {
    const database = await open(newLocation());
    const first = await Gateways.join(database, expect.unreachable);
    expect(await first.dead()).toEqual([]);
    await first.leave();
    const second = await Gateways.join(database, expect.unreachable);
    const reclaimed = [];
    await second.onDead(async (ids) => reclaimed.push(...ids));
    await second.leave();
    expect(reclaimed).toEqual([first.id]);
  });

  describe("copying", () => {
    test("carries any table there and back exactly, and counters go on counting", async () => {
      const [source, target, backup] = [
        await withNotes(newSqlite()),
        await withNotes(newLocation()),
        await withNotes(newSqlite()),
      ];
      const note = (index) => ({ text: `é${index}`, body: Buffer.from([index]), amount: 2n ** 60n + BigInt(index) });
      await source.commit(Array.from({ length: 250 }, (_, index) => ({ table: "notes", row: note(index) })));
      expect(await copyDatabase(source, target)).toMatchObject({ notes: 250, keys: 0 });
      await target.commit([{ table: "notes", row: note(250) }]);
      await copyDatabase(target, backup);
      expect(await backup.query.selectFrom("notes").selectAll().orderBy("seq").execute()).toEqual(
        Array.from({ length: 251 }, (_, index) => ({ seq: index + 1, ...note(index) })),
      );
    });

    test("backs up a running database to one file, and never over another", async () => {
      const [location, path] = [await newLocation(), newSqlite()];
      await (await open(location)).commit([gateway("a")]);
      const command = await open(location, "backup");
      await backUp(command, path);
      expect(readdirSync(dirname(path))).toEqual(["dragoman.db"]);
      await expect(backUp(command, path)).rejects.toThrow("already exists");
      expect(await idsIn(await open(path))).toEqual(["a"]);
    });

    test("refuses a target that holds data", async () => {
      const [source, target] = [await open(newSqlite()), await open(newLocation())];
      await source.commit([gateway("new")]);
      await target.commit([gateway("old")]);
      await expect(copyDatabase(source, target)).rejects.toThrow("already holds data");
      expect(await idsIn(target)).toEqual(["old"]);
    });
  });
}
