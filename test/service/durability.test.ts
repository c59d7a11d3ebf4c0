import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { afterAll, afterEach, beforeAll, beforeEach, expect, it } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { ADMIN_KEY, MODELS, providersAt } from "../support/gateway.ts";
import { builtCli, spawnGateway, temporaryFolder } from "../support/process.ts";
import { call, errorIn, FORMATS, read, sample, send } from "./calls.ts";
import { eventually, WAYS } from "./support.ts";

const asAdmin = { model: MODELS.messages, key: ADMIN_KEY };
let sim;
let home;
let gateway;

const settings = () => ({ admin_key: ADMIN_KEY, providers: providersAt(sim.url) });
const start = async (args) => (gateway = await spawnGateway(settings(), { home, args }));
const streams = () => Promise.all(FORMATS.map((format) => send(gateway.url, format, { ...asAdmin, stream: true })));
const readAll = (responses) => Promise.all(responses.map((response, at) => read(FORMATS[at], response)));

function inDatabase(work) {
  const database = new Sqlite(join(home, "dragoman.db"));
  try {
    return work(database);
  } finally {
    database.close();
  }
}
const ledger = () => inDatabase((database) => database.prepare("select id, status, cost from ledger").all());

beforeAll(async () => {
  builtCli();
  sim = await startSimulator();
});
beforeEach(() => {
  sim.reset();
  home = temporaryFolder();
});
afterEach(async () => {
  await gateway.stop("SIGKILL");
  rmSync(home, { recursive: true });
});
afterAll(() => sim.close());

it("has every answered request in the ledger once after kill -9 under load, and serves again at once", async () => {
  const answered = [];
  for (const killAt of [60, 120]) {
    const { url, signal, exited } = await start();
    const work = async ({ format, stream }) => {
      for (;;) {
        const { id, isAnswered } = await call(url, format, { ...asAdmin, stream });
        if (isAnswered && answered.push(id) >= killAt) signal("SIGKILL");
      }
    };
    await Promise.allSettled([...WAYS, ...WAYS].map(work));
    expect(await exited).toBe("SIGKILL");
  }
  const ids = ledger().map(({ id }) => id);
  expect(answered.length).toBeGreaterThanOrEqual(120);
  expect(answered.filter((id) => !ids.includes(id))).toEqual([]);
  expect(new Set(ids).size).toBe(ids.length);
});

it("reloads on SIGHUP and drains on SIGTERM, and neither drops a stream", async () => {
  const { url, config, output, signal, stop } = await start();
  sim.inject({ type: "stall", ms: 1000 }, { times: 4 });
  const running = await streams();

  writeFileSync(config, "providers: 7");
  signal("SIGHUP");
  await eventually(() => expect(output.stderr).toContain("were not reloaded"));
  writeFileSync(config, JSON.stringify({ ...settings(), database: "other.db", public_catalog: true }));
  signal("SIGHUP");
  await eventually(() => expect(output.stderr).toContain("database needs a restart"));
  expect((await fetch(`${url}/v1/models`)).status).toBe(200);

  const exit = stop();
  await eventually(async () => expect((await fetch(`${url}/ready`).catch(() => ({}))).status).not.toBe(200));
  const replies = await readAll(running);
  expect([replies.every(({ isAnswered }) => isAnswered), await exit]).toEqual([true, 0]);
  expect(
    ledger()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(replies.map(({ id }) => id).sort());
});

it("ends streams with an error, and charges them, when the drain runs out", async () => {
  await start(["--drain-seconds", "0"]);
  sim.inject({ type: "stall" }, { times: 4 });
  const running = await streams();
  const exit = gateway.stop();
  for (const { isAnswered, text } of await readAll(running)) {
    expect([isAnswered, text.includes("shutting down")]).toEqual([false, true]);
  }
  expect(await exit).toBe(0);
  expect(ledger().map(({ status, cost }) => [status, cost > 0])).toEqual(FORMATS.map(() => [503, true]));
});

it("serves nothing unrecorded while the database cannot be written, and recovers by itself", async () => {
  const { url } = await start();
  sim.reset();
  const status = async (path) => (await fetch(url + path)).status;
  inDatabase((database) => database.exec("pragma busy_timeout = 5000; alter table ledger rename to away"));
  let hasEnded = false;
  const held = call(url, "chat", { ...asAdmin, stream: true }).finally(() => (hasEnded = true));
  await eventually(async () => expect(await status("/ready")).toBe(503));
  for (const format of FORMATS) {
    const reply = await call(url, format, asAdmin);
    expect([reply.status, errorIn(format, reply.body).code]).toEqual([503, "database_unavailable"]);
  }
  expect([hasEnded, sim.requests.length, await status("/health")]).toEqual([false, 1, 200]);

  inDatabase((database) => database.exec("pragma busy_timeout = 5000; alter table away rename to ledger"));
  const { id, isAnswered } = await held;
  expect([isAnswered, ledger()]).toMatchObject([true, [{ id }]]);
  await eventually(async () => expect(await status("/ready")).toBe(200));
  const metrics = await (await fetch(`${url}/metrics?key=${ADMIN_KEY}`)).text();
  expect(sample(metrics, 'dragoman_refusals_total{status="503"}')).toBe(4);
});
