// A gateway that has been busy for two months, beside a new one.
import { join } from "node:path";
import { DAY } from "../../src/accounts/periods.ts";
import { BRIEF, compare, median } from "../harness/compare.ts";
import { httpConnection, sendOnce } from "../harness/load.ts";
import { options } from "../harness/options.ts";
import { scratchFolder } from "../harness/program.ts";
import { Gateway, KEY_LIMITS, Mock, relayEntrant, startRelay } from "../harness/rig.ts";
import { atMost, figure, table } from "../harness/table.ts";
import { MODELS, promptOf, USUAL_PAIR } from "../inputs/clients.ts";
import { shortReply, smallTalk } from "../inputs/conversations.ts";
import { fillLedger } from "../inputs/ledger.ts";

const [KEYS, ROWS] = options.quick ? [500, 20_000] : [10_000, 1_000_000];
const SCALE = `${figure(KEYS)} keys and ${figure(ROWS)} ledger rows`;

export async function ledger(): Promise<void> {
  const database = join(scratchFolder(), "dragoman.db");
  const secrets = await fillLedger(database, KEYS, ROWS);
  const mock = await Mock.start();
  const gateway = await Gateway.start(mock, { database });
  const { data } = JSON.parse(String(await sendOnce(gateway.call("/admin/requests?limit=1"))));
  await reports(gateway, data[0]);
  await requests(gateway, mock, secrets);
  await adminApi(gateway, data[0].key_id);
}

async function reports(gateway: Gateway, request: { id: string; key_id: string }): Promise<void> {
  const today = Date.now() - (Date.now() % DAY);
  const daysAgo = (days: number) => (today - days * DAY) / 1000;
  const month = `usage?from=${daysAgo(29)}`;
  const row = table(`Reports and dashboard pages, with ${SCALE}`, "Data", "Time, ms", "Longest stall, ms");
  const measure = async (name: string, limitMs: number, ...paths: string[]) => {
    const load = () => Promise.all(paths.map((path) => sendOnce(gateway.call(`/admin/${path}`))));
    const runs = [];
    while (runs.length < 5) runs.push(await gateway.program.watch(load));
    row(
      name,
      atMost(limitMs, median(runs.map(({ ms }) => ms)), ""),
      figure(median(runs.map(({ stallMs }) => stallMs))),
    );
  };
  await measure("Usage of all time, by day and model", 200, "usage?group_by=day,model");
  await measure("Usage of all time, for every key", 200, "usage?group_by=key");
  await measure("Usage of 30 days, for every key", 200, `${month}&group_by=key`);
  await measure("Usage of one key, by day", 200, `usage?group_by=day&key_id=${request.key_id}`);
  await measure(
    "Overview page, 30 days",
    300,
    ...["status", "channels", `usage?from=${daysAgo(59)}&to=${Math.floor(Date.now() / 1000 - (30 * DAY) / 1000)}`],
    ...["", "&group_by=day", "&group_by=model&limit=8", "&group_by=key&limit=8"].map((query) => month + query),
    ...Object.values(MODELS).map((model) => `${month}&group_by=day&model=${model}`),
  );
  await measure("Requests page", 300, "requests", "usage?group_by=key&limit=200", "usage?group_by=model,provider");
  await measure("Requests of one key", 300, `requests?key_id=${request.key_id}`);
  await measure("Failed requests", 300, "requests?failed=true");
  await measure("One request", 300, `requests/${request.id}`);
  await measure("Keys page", 300, "keys");
  await measure("Models page", 300, "models");
}

async function requests(gateway: Gateway, mock: Mock, secrets: string[]): Promise<void> {
  await mock.answer(shortReply());
  const prompt = promptOf(USUAL_PAIR, smallTalk(USUAL_PAIR));
  const { program, call } = gateway.entrant(prompt);
  const calls = secrets.map((key) => ({ ...call, headers: { ...call.headers, authorization: `Bearer ${key}` } }));
  let turn = 0;
  const { fresh, oneKey, everyKey, relay } = await compare(
    {
      fresh: (await Gateway.start(mock)).entrant(prompt),
      oneKey: { program, call },
      everyKey: { program, connect: () => httpConnection(() => calls[turn++ % calls.length] ?? call) },
      relay: relayEntrant(await startRelay(mock), prompt),
    },
    { warmUpMs: options.quick ? 1000 : 5000 },
  );
  const row = table(`A small request, with ${SCALE}`, "Database", "CPU, µs", "Times the relay");
  const costs = { New: fresh, "Full, one key in use": oneKey, "Full, each key in turn": everyKey };
  for (const [name, { cpu }] of Object.entries(costs)) row(name, figure(cpu), atMost(2.5, cpu / relay.cpu, "x"));
}

async function adminApi(gateway: Gateway, keyId: string): Promise<void> {
  const row = table(`The admin API at one connection, with ${SCALE}`, "Request", "CPU, µs", "Time, ms");
  const entrants = {
    "Get a key and its spend": gateway.request(`/admin/keys/${keyId}`, undefined, "spent_usd"),
    "Search the keys": gateway.request("/admin/keys?search=user-42", undefined, "user-42"),
    "Make a key": gateway.request("/admin/keys", { name: "new", ...KEY_LIMITS }, '"key"'),
  };
  const costs = await compare(entrants, { ...BRIEF, connections: 1 });
  for (const [name, { cpu, latency }] of Object.entries(costs)) row(name, figure(cpu), figure(latency));
}
