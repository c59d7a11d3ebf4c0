// Mixes all four formats while gateways are killed, PostgreSQL crashes and the provider misbehaves, then checks the books.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { Database } from "../../src/store/database.ts";
import { auditLedger, auditReservations, auditStored, type SoakKey } from "./audit.ts";
import { Fleet } from "./fleet.ts";
import { startFaultyProvider, Traffic } from "./traffic.ts";

const { values } = parseArgs({ options: { short: { type: "boolean" } } });
const { DRAGOMAN_TEST_POSTGRES: cluster, DRAGOMAN_TEST_POSTGRES_CONTROL: control } = process.env;

/** Each stretch of traffic ends after so many calls, or so many seconds if that is sooner. */
const PLAN = values.short
  ? { crashes: 3, between: { calls: 200, seconds: 4 }, calm: { calls: 800, seconds: 8 } }
  : { crashes: 12, between: { calls: 1000, seconds: 5 }, calm: { calls: 15_000, seconds: 40 } };
const MOST_HEAP_GROWTH_MB = 4;

function stretch(traffic: Traffic, { calls, seconds }: typeof PLAN.calm): () => boolean {
  const [lastCall, deadline] = [traffic.count + calls, Date.now() + seconds * 1000];
  return () => traffic.count < lastCall && Date.now() < deadline;
}

async function storm(fleet: Fleet, traffic: Traffic, restartDatabase?: () => Promise<unknown>): Promise<void> {
  let isRaging = true;
  const running = traffic.runWhile(() => isRaging);
  try {
    for (let crash = 0; crash < PLAN.crashes; crash++) {
      for (const goesOn = stretch(traffic, PLAN.between); goesOn(); ) await sleep(20);
      await (restartDatabase && crash % 3 === 0 ? restartDatabase() : fleet.restart(crash % fleet.gateways.length));
    }
  } finally {
    isRaging = false;
    await running;
  }
}

/** Only the provider misbehaves now. The first stretch warms up the compiler and the caches. */
async function heapsInCalm(fleet: Fleet, traffic: Traffic): Promise<number[][]> {
  const measure = async () => {
    await traffic.runWhile(stretch(traffic, PLAN.calm));
    return (await fleet.liveHeaps()).map((bytes) => Math.round(bytes / 1e5) / 10);
  };
  return [await measure(), await measure()];
}

async function makeKeys(fleet: Fleet): Promise<SoakKey[]> {
  const kinds = [{}, {}, { budget_usd: 1000 }, { budget_usd: 1000, rpm: 1e6, tpm: 1e9 }, { budget_usd: 0.05 }];
  const make = async (limits: { budget_usd?: number }) => ({
    ...(await fleet.admin("POST", "keys", { name: "soak", ...limits })),
    budget: limits.budget_usd,
  });
  return Promise.all(kinds.map(make));
}

function verdict(check: string, faults: string[]): string {
  if (faults.length === 0) return `  ok     ${check}`;
  process.exitCode = 1;
  const examples = faults.slice(0, 5).map((fault) => `\n         ${fault.slice(0, 2000)}`);
  return `  FAILED ${check} (${faults.length})${examples.join("")}`;
}

async function soak(name: string, postgres?: string): Promise<void> {
  const provider = await startFaultyProvider();
  const fleet = new Fleet(provider.url, postgres);
  const lines = [name];
  const report = (check: string, faults: string[]) => lines.push(verdict(check, faults));
  try {
    for (const place of postgres ? [0, 1] : [0]) await fleet.restart(place);
    const keys = await makeKeys(fleet);
    const traffic = new Traffic(fleet, keys);
    await storm(fleet, traffic, postgres && control ? () => promisify(execFile)(control, ["restart"]) : undefined);
    const [before = [], after = []] = await heapsInCalm(fleet, traffic);
    provider.reset();

    const { count, answered, stored } = traffic;
    const totals = `${PLAN.crashes} crashes, ${count} calls, ${answered.length} answered, ${stored.length} stored`;
    report(totals, answered.length > count / 3 && stored.length > 0 ? [] : ["Too few were answered."]);
    report("no call hung or met an unexplained error", traffic.surprises);
    report("no cut reply looked finished", traffic.falselyFinished);
    report("every stored response is readable", await auditStored(fleet, traffic));
    await Database.use(fleet.database, async (database) => {
      report("every answer is in the ledger once, within budget", await auditLedger(database, fleet, traffic, keys));
      report("no reservation is left", await auditReservations(database, fleet, keys));
    });
    const grown = after.filter((heap, place) => !(heap - Number(before[place]) < MOST_HEAP_GROWTH_MB));
    report(`memory is flat: heaps of ${before.join(" and ")} MB became ${after.join(" and ")}`, grown.map(String));
  } catch (error) {
    report("the soak ran to its end", [String(error)]);
  }
  await provider.close();
  await fleet.close();
  report("no gateway failed by itself", fleet.mishaps);
  console.log(lines.join("\n"));
}

if (!cluster) console.log("PostgreSQL is left out. `npm run soak` starts a cluster for it.");
await Promise.all([soak("One gateway on SQLite"), cluster && soak("Two gateways on PostgreSQL", cluster)]);
