import { describe, expect, test, vi } from "vitest";
import { rowOfEntry } from "../../src/accounts/ledger-entry.ts";
import { rollUp } from "../../src/accounts/rollups.ts";
import { budgetCases } from "../accounts/budget-cases.ts";
import { charge, entry, raceForBudget, refusal, reserve, spent, start } from "../accounts/fixtures.ts";
import { keyCases } from "../accounts/key-cases.ts";
import { ledgerCases } from "../accounts/ledger-cases.ts";
import { control, newPostgres } from "./cluster.ts";

keyCases(newPostgres);
budgetCases(newPostgres);
ledgerCases(newPostgres);

const QUICK_PULSE = { everyMs: 100, deadAfterMs: 1000 };
const reservations = (accounts) => accounts.database.query.selectFrom("reservations").selectAll().execute();
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function twoGateways(options) {
  const url = await newPostgres();
  return Promise.all([start(url, options), start(url, options)]);
}

describe("two gateways on one database", () => {
  test("make one admin key between them", async () => {
    const gateways = await twoGateways();
    const made = gateways.flatMap(({ newAdminKey }) => newAdminKey ?? []);
    expect(made).toHaveLength(1);
    for (const gateway of gateways) expect((await gateway.authenticate(made[0])).admin).toBe(true);
  });

  test("never exceed a budget that both race for, and leave no reservation", async () => {
    const gateways = await twoGateways();
    expect(await raceForBudget(gateways)).toEqual({ answered: 20, refused: 180, spent: "1" });
    expect(await reservations(gateways[0])).toEqual([]);
  });

  test("share a rate limit", async () => {
    const gateways = await twoGateways();
    const { key } = await gateways[0].keys.create("ci", { rpm: 25 });
    const outcomes = await Promise.allSettled(Array.from({ length: 100 }, (_, i) => gateways[i % 2].admit(key, 0)));
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(25);
  });

  test("both refuse a key that one has revoked", async () => {
    const [a, b] = await twoGateways();
    const { key, secret } = await a.keys.create("ci");
    const held = await b.authenticate(secret);
    await a.keys.revoke(key.id);
    await vi.waitFor(() => expect(() => b.recheck(held)).toThrow("revoked"), 5000);
  });

  test("reclaim the reservations of a gateway that fell silent, and keep those of a live one", async () => {
    const [a, b] = await twoGateways({ pulse: QUICK_PULSE });
    const { key } = await a.keys.create("ci", { budgetUsd: "0.01" });
    await reserve(a, key, { outputTokens: 9000 });
    await reserve(b, key, { outputTokens: 1000 });
    await a.database.close();
    expect((await reserve(b, key, { outputTokens: 9000 })).outputTokens).toBe(9000);
    expect(await b.gateways.dead()).toEqual([a.gateways.id]);
    expect(await reservations(b)).toHaveLength(2);
  });

  test("roll up a charge that commits after a later one", async () => {
    const [a, b] = await twoGateways();
    const { key } = await a.keys.create("ci");
    const slow = await a.database.query.startTransaction().execute();
    await slow
      .insertInto("ledger")
      .values(rowOfEntry(key.id, entry({ input: 1000 })))
      .execute();
    await charge(b, key, { input: 2000 });
    const rolling = Promise.all([rollUp(a.database), rollUp(b.database)]);
    await pause(100);
    await slow.commit().execute();
    await rolling;
    expect(await spent(b, key)).toBe("0.003");
  });

  test("outlive a crash of the database, losing no charge and taking nobody for dead", async () => {
    const [a, b] = await twoGateways({ pulse: QUICK_PULSE, commitWaitMs: 60_000 });
    const { key } = await a.keys.create("ci", { budgetUsd: "0.01" });
    const finishing = await reserve(a, key, { outputTokens: 1000 });
    const running = await reserve(b, key, { outputTokens: 1000 });
    await control("stop");
    const settling = finishing.admission.settle(entry({ output: 500 }));
    try {
      await pause(QUICK_PULSE.deadAfterMs * 1.5);
      for (const gateway of [a, b]) expect(await refusal(() => gateway.admit(key, 0))).toMatchObject({ status: 503 });
    } finally {
      await control("start");
    }
    await settling;
    await vi.waitUntil(() => a.isReady && b.isReady, 10_000);
    await pause(QUICK_PULSE.everyMs * 3);
    expect(await reservations(a)).toMatchObject([{ gateway_id: b.gateways.id }]);
    await running.admission.settle(entry({ output: 500 }));
    expect((await reserve(a, key, { outputTokens: 1e6 })).outputTokens).toBe(9000);
  });
});

test("a charge whose commit succeeded unheard is not made twice", async () => {
  const accounts = await start(newPostgres());
  const { key } = await accounts.keys.create("ci");
  const commit = accounts.database.commit.bind(accounts.database);
  vi.spyOn(accounts.database, "commit").mockImplementationOnce(async (writes) => {
    await commit(writes);
    throw new Error("Connection terminated unexpectedly");
  });
  await charge(accounts, key, { input: 1000 });
  expect([await spent(accounts, key), accounts.isReady]).toEqual(["0.001", true]);
});
