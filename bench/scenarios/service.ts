// The gateway as a service: its size, many streams, its metrics and its databases.
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Settled } from "../../src/exchange/gateway.ts";
import { BRIEF, compare, median } from "../harness/compare.ts";
import { type Call, sendOnce } from "../harness/load.ts";
import { options } from "../harness/options.ts";
import type { Program } from "../harness/program.ts";
import { ADMIN_KEY, Gateway, Mock, relayEntrant, settingsFor, startPortkey, startRelay } from "../harness/rig.ts";
import { atMost, figure, megabytes, table } from "../harness/table.ts";
import { promptOf, USUAL_PAIR } from "../inputs/clients.ts";
import { pacedReply, shortReply, smallTalk } from "../inputs/conversations.ts";
import { Writer } from "../inputs/text.ts";

const SMALL = promptOf(USUAL_PAIR, smallTalk(USUAL_PAIR));
const STREAM = promptOf(USUAL_PAIR, smallTalk(USUAL_PAIR), true);
const COLD_START = { warmUpMs: options.quick ? 1000 : 5000 };

export async function footprint(): Promise<void> {
  const mock = await Mock.start();
  const row = table("Start and idle memory", "Program", "Start, ms", "Idle memory, MB");
  const gateway = await atRest(async () => (await Gateway.start(mock)).program);
  if (gateway) row("Dragoman", atMost(500, gateway.ms, ""), atMost(100, gateway.size, ""));
  for (const [name, start] of Object.entries({ Relay: () => startRelay(mock), Portkey: startPortkey })) {
    const peer = await atRest(start);
    row(name, figure(peer?.ms), figure(peer?.size));
  }
}

async function atRest(start: () => Promise<Program | undefined>) {
  const [times, sizes]: [number[], number[]] = [[], []];
  while (times.length < (options.quick ? 1 : 5)) {
    const program = await start();
    if (!program) return undefined;
    await sleep(2000);
    times.push(program.startMs);
    sizes.push(megabytes((await program.used()).rss));
    await program.stop();
  }
  return { ms: median(times), size: median(sizes) };
}

export async function streams(): Promise<void> {
  const mock = await Mock.start();
  const row = table("Many streams, and clients that stop reading", "Measure", "Result");
  const count = options.quick ? 500 : 5000;
  row(`Peak memory with ${figure(count)} streams at once, MB`, atMost(400, await manyStreams(mock, count), ""));

  const [stalled, free] = [await Gateway.start(mock), await Gateway.start(mock)];
  await mock.answer({ words: Array(10_000).fill(new Writer("ascii").words(400).join("")) });
  const { grownBytes } = await stalled.program.watch(async () => {
    await Promise.all(Array.from({ length: 50 }, () => neverRead(stalled.entrant(STREAM).call)));
    await sleep(3000);
  });
  row("Memory for each of 50 clients that do not read a 20 MB stream, MB", figure(megabytes(grownBytes) / 50));
  await mock.answer(shortReply());
  const costs = await compare({ stalled: stalled.entrant(SMALL), free: free.entrant(SMALL) }, COLD_START);
  row(
    "Others' latency beside them, against a gateway with none",
    figure(costs.stalled.latency / costs.free.latency, "x"),
  );
}

async function manyStreams(mock: Mock, count: number): Promise<number> {
  const { program, call } = (await Gateway.start(mock)).entrant(STREAM);
  await mock.answer(pacedReply(options.quick ? 8 : 50, 1000));
  const begun = new Set<number>();
  const running = [];
  for (let index = 0; index < count; index++) {
    const stream = sendOnce(call, () => begun.add(index));
    running.push(stream.then(() => begun.size));
    if (index % 100 === 99) await sleep(50);
  }
  const atOnce = Math.min(...(await Promise.all(running)));
  if (atOnce < count) throw new Error(`Only ${atOnce} streams had begun when the first ended.`);
  const { peakRss } = await program.used();
  await program.stop();
  return megabytes(peakRss);
}

async function neverRead({ origin, path, headers, body }: Call): Promise<void> {
  const [response] = await once(
    request(origin + path, { method: "POST", headers, agent: false }).end(body),
    "response",
  );
  if (response.statusCode !== 200) throw new Error(`A stream began with status ${response.statusCode}.`);
}

/** Metrics cannot be turned off, so their part of a request is timed by itself. */
export async function metrics(): Promise<void> {
  const mock = await Mock.start();
  await mock.answer(shortReply());
  const gateway = await Gateway.start(mock);
  const { small } = await compare({ small: gateway.entrant(SMALL) }, COLD_START);
  const { scrape } = await compare(
    { scrape: gateway.request("/metrics", undefined, "dragoman_requests_total") },
    BRIEF,
  );
  const recording = await timeObservers(mock, gateway.entrant(SMALL).call);
  const row = table("Metrics", "Measure", "Result");
  row("Recording one request, µs", figure(recording));
  row("Added to a small request", atMost(10, (100 * recording) / (small.cpu - recording), "%"));
  row("One scrape, µs", figure(scrape.cpu));
}

async function timeObservers(mock: Mock, call: Call): Promise<number> {
  const { startServer } = await import("../../src/server/start.ts");
  const { parseSettings } = await import("../../src/settings/load.ts");
  const settings = parseSettings({ database: ":memory:", ...settingsFor(mock) });
  const { url, gateway, stop } = await startServer(settings, { host: "127.0.0.1", port: 0, env: {} });
  const heard = new Promise<Settled>((resolve) => gateway.observers.push(resolve));
  await sendOnce({ ...call, origin: url, headers: { authorization: `Bearer ${ADMIN_KEY}` } });
  gateway.observers.pop();
  const [settled, repeats, before] = [await heard, 200_000, process.cpuUsage()];
  for (let count = 0; count < repeats; count++) for (const observe of gateway.observers) observe(settled);
  const { user, system } = process.cpuUsage(before);
  await stop();
  return (user + system) / repeats;
}

export async function postgres(): Promise<void> {
  const mock = await Mock.start();
  await mock.answer(shortReply());
  const entrants = {
    SQLite: (await Gateway.start(mock)).entrant(SMALL),
    PostgreSQL: (await Gateway.start(mock, { database: process.env.DRAGOMAN_TEST_POSTGRES })).entrant(SMALL),
    relay: relayEntrant(await startRelay(mock), SMALL),
  };
  const busy = await compare(entrants, COLD_START);
  const alone = await compare(entrants, { ...BRIEF, connections: 1 });
  const columns = ["Gateway's CPU, µs", "Times the relay", "Latency at 32 connections, ms", "At one, ms"];
  const row = table("A small request on each database", "Database", ...columns);
  for (const name of ["SQLite", "PostgreSQL"] as const) {
    const { cpu, latency } = busy[name];
    row(name, figure(cpu), figure(cpu / busy.relay.cpu, "x"), figure(latency), figure(alone[name].latency));
  }
}
