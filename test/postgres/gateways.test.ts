import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { call } from "../service/calls.ts";
import { answerUsing, eventually, WAYS } from "../service/support.ts";
import { ADMIN_KEY, MODELS, providersAt } from "../support/gateway.ts";
import { spawnGateway } from "../support/process.ts";
import { openai } from "../support/sdk-clients.ts";
import { control, newPostgres } from "./cluster.ts";

const model = MODELS.messages;
let sim;
let gateways;

beforeAll(async () => {
  sim = await startSimulator();
  const entry = ([provider, id]) => [id, { channels: [{ provider }], pricing: { input: 0, output: 100 } }];
  const models = Object.fromEntries(Object.entries(MODELS).map(entry));
  const settings = { database: await newPostgres(), admin_key: ADMIN_KEY, providers: providersAt(sim.url), models };
  // Both find an empty database, and make its tables at the same moment.
  gateways = await Promise.all([spawnGateway(settings), spawnGateway(settings)]);
});
beforeEach(() => sim.reset());
afterAll(() => Promise.all([sim.close(), ...gateways.map(({ stop }) => stop())]));

/** A deleted response's copy is erased at the provider a little later, so there are other requests too. */
const generations = () => sim.requests.filter(({ method }) => method === "POST");
const urlOf = (turn) => gateways[turn % 2].url;

async function admin(turn, method, path, body?) {
  const init = { method, headers: { authorization: `Bearer ${ADMIN_KEY}` }, body: JSON.stringify(body) };
  return (await fetch(`${urlOf(turn)}/admin/${path}`, init)).json();
}
const newKey = (limits) => admin(0, "POST", "keys", { name: "shared", ...limits });

const race = (count, options) =>
  Promise.all(
    Array.from({ length: count }, (_, turn) => {
      const { format, stream } = WAYS[(turn >> 1) % WAYS.length];
      return call(urlOf(turn), format, { model, stream, ...options });
    }),
  );

it.each(Object.values(MODELS))("continues a chain on %s that alternates between two gateways", async (chained) => {
  const { key } = await newKey();
  const seen = [];
  sim.script(({ turns }) => {
    seen.push(turns.filter(({ role }) => role === "user").map(({ text }) => text));
    return "Noted.";
  });
  const inputs = ["One", "Two", "Three", "Four"];
  let id;
  for (const [turn, input] of inputs.entries()) {
    const request = { model: chained, input, previous_response_id: id };
    const { responses } = openai(urlOf(turn), key);
    ({ id } = await (turn < 2 ? responses.create(request) : responses.stream(request).finalResponse()));
    expect((await openai(urlOf(turn + 1), key).responses.retrieve(id)).output_text).toBe("Noted.");
  }
  expect([seen.at(-1), generations().map(({ status }) => status)]).toEqual([inputs, [200, 200, 200, 200]]);
  await openai(urlOf(0), key).responses.delete(id);
  await expect(openai(urlOf(1), key).responses.retrieve(id)).rejects.toMatchObject({ status: 404 });
});

it("never passes one budget that both gateways race for", async () => {
  const { id, key } = await newKey({ budget_usd: 1 });
  sim.script(() => answerUsing({ output: 300 }));
  const replies = await race(200, { key, maxTokens: 300 });
  expect(replies.filter(({ isAnswered }) => isAnswered)).toHaveLength(33);
  expect(replies.filter(({ status }) => status === 402)).toHaveLength(167);
  for (const turn of [0, 1]) expect((await admin(turn, "GET", `keys/${id}`)).spent_usd).toBe(0.99);
});

it("shares a rate limit", async () => {
  const statuses = (await race(40, { key: (await newKey({ rpm: 10 })).key })).map(({ status }) => status);
  expect(statuses.sort()).toEqual([...Array(10).fill(200), ...Array(30).fill(429)]);
});

it("refuses on one gateway, within a second, a key that was revoked on the other", async () => {
  const { id, key } = await newKey();
  expect((await call(urlOf(1), "chat", { model, key })).status).toBe(200);
  await admin(0, "DELETE", `keys/${id}`);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect((await call(urlOf(1), "chat", { model, key })).status).toBe(401);
});

it("is not ready and serves nothing while PostgreSQL is down, and recovers by itself", async () => {
  const readiness = (status) =>
    eventually(async () => {
      for (const turn of [0, 1]) expect((await fetch(`${urlOf(turn)}/ready`)).status).toBe(status);
    });
  const { id } = await openai(urlOf(0)).responses.create({ model, input: "Keep this" });
  sim.reset();
  await control("stop");
  try {
    await readiness(503);
    for (const key of [ADMIN_KEY, "dg-unheard-of"]) {
      for (const { status } of await race(16, { key }))
        expect(key === ADMIN_KEY ? [503] : [401, 503]).toContain(status);
    }
    const { responses, conversations, files } = openai(urlOf(1));
    const uses = [
      () => responses.retrieve(id),
      () => responses.delete(id),
      () => responses.create({ model, input: "Go on", previous_response_id: id }),
      () => conversations.create(),
      () => files.list(),
    ];
    for (const use of uses) await expect(use()).rejects.toMatchObject({ status: 503, code: "database_unavailable" });
    expect(generations()).toEqual([]);
  } finally {
    await control("start");
  }
  await readiness(200);
  expect((await race(16, { key: ADMIN_KEY })).every(({ isAnswered }) => isAnswered)).toBe(true);
});
