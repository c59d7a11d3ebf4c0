// What must hold after a soak. Each check gives the faults that it finds.
import { setTimeout as sleep } from "node:timers/promises";
import { formatUsd } from "../../src/catalog/pricing.ts";
import type { Database } from "../../src/store/database.ts";
import { call } from "../../test/service/calls.ts";
import { type Fleet, MODELS } from "./fleet.ts";
import { ANSWER, type Traffic } from "./traffic.ts";

/** A dead gateway's reservations are reclaimed after ten steady seconds. */
const RECLAIM_WAIT_MS = 20_000;

export interface SoakKey {
  id: string;
  key: string;
  budget?: number;
}

export async function auditLedger(database: Database, fleet: Fleet, { answered }: Traffic, keys: SoakKey[]) {
  const rows = await database.query.selectFrom("ledger").select(["id", "key_id", "status", "cost"]).execute();
  const statuses = new Map(rows.map(({ id, status }) => [id, status]));
  const faults = answered.flatMap((id) =>
    statuses.get(id) === 200 ? [] : `${id} is recorded as ${statuses.get(id)}.`,
  );
  if (statuses.size < rows.length) faults.push(`${rows.length - statuses.size} rows are repeated.`);
  for (const { id, budget = Number.POSITIVE_INFINITY } of keys) {
    const own = rows.filter(({ key_id }) => key_id === id);
    const sum = Number(formatUsd(own.reduce((total, { cost }) => total + BigInt(cost), 0n)));
    const { spent_usd } = await fleet.admin("GET", `keys/${id}`);
    if (spent_usd !== sum || sum > budget)
      faults.push(`${id} shows ${spent_usd}, with rows of ${sum} and a budget of ${budget}.`);
  }
  return faults;
}

export async function auditStored({ gateways }: Fleet, { stored }: Traffic) {
  const faults: string[] = [];
  const queue = stored.entries();
  const reader = async () => {
    for (const [turn, { id, key }] of queue) {
      const url = `${gateways[turn % gateways.length]?.url}/v1/responses/${id}`;
      const text = await (await fetch(url, { headers: { authorization: `Bearer ${key}` } })).text();
      if (!text.includes(ANSWER)) faults.push(`${id}: ${text}`);
    }
  };
  await Promise.all(Array.from({ length: 8 }, reader));
  return faults;
}

export async function auditReservations(database: Database, fleet: Fleet, keys: SoakKey[]) {
  const left = () => database.query.selectFrom("reservations").select("id").execute();
  const deadline = Date.now() + RECLAIM_WAIT_MS;
  while ((await left()).length > 0 && Date.now() < deadline) await sleep(250);
  const faults = (await left()).map(({ id }) => `The reservation ${id} is left.`);
  for (const name of ["dragoman_requests_in_flight", "dragoman_buffered_bytes"]) {
    const values = await fleet.gauge(name);
    if (values.some((value) => value !== 0)) faults.push(`${name} is ${values}.`);
  }
  // SQLite's reservations are in memory. A call that needs all that is left of a budget is blocked by any of them.
  for (const { id, key } of keys.filter(({ budget }) => budget)) {
    const { spent_usd } = await fleet.admin("GET", `keys/${id}`);
    await fleet.admin("PATCH", `keys/${id}`, { budget_usd: (spent_usd + 0.1).toFixed(6) });
    const options = { model: String(MODELS[2]), key, maxTokens: 30_000 };
    const { status, text } = await call(String(fleet.gateways[0]?.url), "chat", options);
    if (status !== 200) faults.push(`${id} cannot use the rest of its budget: ${text}`);
  }
  return faults;
}
