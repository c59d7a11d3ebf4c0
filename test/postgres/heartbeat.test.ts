import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Gateways } from "../../src/store/gateways.ts";
import { open } from "../store/places.ts";
import { newPostgres } from "./cluster.ts";

const PULSE = { everyMs: 20, deadAfterMs: 400 };

async function join(url) {
  const database = await open(url);
  const gateways = await Gateways.join(database, expect.unreachable, PULSE);
  onTestFinished(() => gateways.leave());
  return { database, gateways };
}

function deferred() {
  let resolve;
  const promise = new Promise((given) => (resolve = given));
  return { promise, resolve };
}

async function expectBeats({ database, gateways }) {
  const query = database.reader.selectFrom("gateways").select("seen_at").where("id", "=", gateways.id);
  const seen = new Set();
  await vi.waitUntil(async () => seen.add((await query.executeTakeFirst()).seen_at).size > 3, 5000);
}

test("a gateway's heart beats during a slow reclaim", async () => {
  const member = await join(await newPostgres());
  const [begun, finished] = [deferred(), deferred()];
  await member.gateways.onDead(() => {
    begun.resolve();
    return finished.promise;
  });
  await member.database.commit([{ table: "gateways", row: { id: "gone", started_at: 1, seen_at: 0 } }]);
  await begun.promise;
  await expectBeats(member).finally(finished.resolve);
});

test("a gateway's heart beats while transactions hold every connection for queries", async () => {
  const member = await join(await newPostgres());
  const finished = deferred();
  const held = Array.from({ length: 20 }, () => member.database.query.transaction().execute(() => finished.promise));
  await expectBeats(member).finally(finished.resolve);
  await Promise.all(held);
});

test("a stall that stops every heartbeat makes nobody dead", async () => {
  const url = await newPostgres();
  const [{ database, gateways }] = [await join(url), await join(url)];
  const reclaimed = [];
  await gateways.onDead(async (ids) => reclaimed.push(...ids));
  await sleep(PULSE.deadAfterMs * 1.5);
  await database.query.transaction().execute(async (transaction) => {
    await transaction.selectFrom("gateways").select("id").forUpdate().execute();
    await sleep(PULSE.deadAfterMs * 2);
  });
  expect(reclaimed).toEqual([]);
});
