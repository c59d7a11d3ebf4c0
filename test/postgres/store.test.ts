import { sql } from "kysely";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/store/schema.ts";
import { storeCases } from "../store/cases.ts";
import { open } from "../store/places.ts";
import { newPostgres } from "./cluster.ts";

storeCases(newPostgres);

test("gateways that start together migrate once", async () => {
  const url = await newPostgres();
  const [database] = await Promise.all(Array.from({ length: 6 }, () => open(url)));
  expect(await database.query.selectFrom("dragoman_migrations").selectAll().execute()).toHaveLength(MIGRATIONS.length);
});

test("a failure to connect gives the cause and not the password", async () => {
  const url = new URL(await newPostgres());
  url.password = "hunter2";
  const { message } = await open(url.href).catch((error) => error);
  expect(message).toMatch(/^Cannot open the PostgreSQL database: password authentication failed/);
  expect(message).not.toContain("hunter2");
});

test("a deadlock is an outage, which is tried again, and not a refusal", async () => {
  const database = await open(newPostgres());
  const deadlock = sql`do $$ begin raise deadlock_detected; end $$`;
  const outage = { name: "DatabaseOutage", cause: { code: "40P01" } };
  await expect(database.commit([deadlock.compile(database.query)])).rejects.toMatchObject(outage);
  await expect(deadlock.execute(database.query)).rejects.toMatchObject(outage);
});
