import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { clientOf, collect, expectNumbered, refusalOf, rowsOf, TOOLS, user, watchModel } from "../state/support.ts";
import { ADMIN_KEY, MODELS, providersAt, startGateway } from "../support/gateway.ts";
import { spawnGateway } from "../support/process.ts";
import { newPostgres } from "./cluster.ts";

const model = MODELS.messages;
const run = { model, input: "Hi", background: true, stream: true };
let sim;
let settings;
let servers;
let here;
let there;

beforeAll(async () => {
  sim = await startSimulator();
  settings = { database: await newPostgres(), admin_key: ADMIN_KEY, providers: providersAt(sim.url) };
  servers = await Promise.all([startGateway(settings), startGateway(settings)]);
  [here, there] = servers.map((server) => clientOf(server));
});
beforeEach(() => sim.reset());
afterAll(async () => {
  await sim.close();
  await Promise.all(servers.map((server) => server.stop()));
});

async function firstEvents({ responses }) {
  const seen = [];
  for await (const event of await responses.create(run)) if (seen.push(event) === 4) break;
  return { seen, id: seen[0].response.id };
}

test("a chain alternates between gateways, and a deletion on one holds on the other", async () => {
  const { lastRead } = watchModel(sim, () => "Fine.\u0000");
  const chain = [];
  for (let turn = 0; turn < 12; turn++) {
    const request = { model, input: `turn-${turn}.`, tools: TOOLS, previous_response_id: chain.at(-1)?.id };
    chain.push(await (turn % 2 || turn < 7 ? here : there).responses.create(request));
  }
  for (const turn of chain.keys()) expect(lastRead()).toContain(`turn-${turn}.`);
  const last = chain.at(-1);
  expect(await there.responses.retrieve(last.id)).toEqual(last);
  await there.responses.create({
    model,
    store: false,
    input: [user("Hi"), { id: last.output.at(-1).id }, user("So?")],
  });
  for (const { id } of chain) await there.responses.delete(id);
  const error = await refusalOf(here.responses.create({ model, input: "Hi", previous_response_id: last.id }));
  expect(error.code).toBe("previous_response_not_found");
  await servers[0].state.sweep();
  expect(await rowsOf(servers[0], "responses")).toEqual([]);
});

test("a parent that one gateway deletes stays for the child that the other is running", async () => {
  const root = await here.responses.create({ model, input: "root" });
  sim.inject({ type: "stall", at: "headers", ms: 300 });
  const running = here.responses.create({ model, input: "child", previous_response_id: root.id });
  await vi.waitFor(() => expect(sim.requests).toHaveLength(2));
  await there.responses.delete(root.id);
  const { lastRead } = watchModel(sim);
  await there.responses.create({ model, input: "more", previous_response_id: (await running).id });
  expect(lastRead()).toMatch(/root.*child.*more/);
});

test("the provider's copy goes with a deleted response", async () => {
  await there.responses.delete((await here.responses.create({ model: MODELS.responses, input: "Hi" })).id);
  await vi.waitFor(() => expect(sim.requests.at(-1)).toMatchObject({ method: "DELETE", status: 200 }), 10_000);
});

test("a conversation is shared", async () => {
  const { id } = await here.conversations.create({ items: [user("first")] });
  const { output } = await there.responses.create({ model, conversation: id, input: "second" });
  const items = await collect(here.conversations.items.list(id, { order: "asc", limit: 1 }));
  expect(items.slice(2)).toEqual(output);
});

test("a run is polled and resumed from the other gateway", async () => {
  sim.inject({ type: "pace", ms: 30 });
  const { seen, id } = await firstEvents(here);
  expect((await there.responses.retrieve(id)).status).toBe("in_progress");
  const events = [...seen, ...(await collect(there.responses.retrieve(id, { stream: true, starting_after: 3 })))];
  expectNumbered(events);
  expect(await there.responses.retrieve(id)).toMatchObject({ ...events.at(-1).response, status: "completed" });
});

test("a run is cancelled from the other gateway", async () => {
  sim.inject({ type: "stall" });
  const { id } = await firstEvents(here);
  expect((await there.responses.cancel(id)).status).toBe("cancelled");
  await vi.waitFor(() => expect(sim.requests[0].hungUp).toBe(true));
});

test("a dead gateway's run fails, and its readers elsewhere are told", async () => {
  const doomed = await spawnGateway(settings);
  onTestFinished(() => doomed.stop("SIGKILL"));
  sim.inject({ type: "stall" });
  const { id } = await firstEvents(clientOf(doomed));
  await doomed.stop("SIGKILL");
  const events = await collect(there.responses.retrieve(id, { stream: true }));
  expectNumbered(events);
  expect(events.at(-1)).toMatchObject({ type: "response.failed", response: { status: "failed" } });
  expect(await rowsOf(servers[0], "response_runs")).toEqual([]);
  expect(sim.requests.filter(({ method }) => method === "POST")).toHaveLength(1);
}, 90_000);
