import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { ResponsesWS } from "openai/resources/responses/ws";
import { afterEach, describe, expect, test, vi } from "vitest";
import { ADMIN_KEY, MODELS, useGateway } from "../support/gateway.ts";
import * as support from "./support.ts";

const { answersTo, clientOf, expectNumbered, openSocket, refusalOf, rowsOf, TOOLS, UPSTREAMS, watchModel } = support;
const stack = useGateway(() => ({ limits: { max_body_mb: 1 } }));
const hello = { model: MODELS.messages, input: "Hi", store: false };

afterEach(() => vi.useRealTimers());

describe.each(UPSTREAMS)("on a %s upstream", (_format, model) => {
  test("the SDK's socket gets a numbered stream, and the response is stored", async () => {
    const client = clientOf(stack);
    const socket = new ResponsesWS(client);
    const events = [];
    socket.on("event", (event) => events.push(event));
    socket.send({ type: "response.create", model, input: "Hi" });
    const { response } = await socket.emitted("response.completed");
    expectNumbered(events);
    expect(await client.responses.retrieve(response.id)).toMatchObject(response);
    socket.close();
  });

  test("an unstored chain starts from a warm-up, and lives on its socket alone", async () => {
    const { views } = watchModel(stack.sim);
    const before = await rowsOf(stack.server, "responses");
    const [{ ask }, other] = [await openSocket(stack), await openSocket(stack)];
    const input = [{ role: "developer", content: "Be kind." }];
    const warm = await ask({ model, store: false, generate: false, tools: TOOLS, input });
    expect(warm).toMatchObject({ status: "completed", output: [], usage: { output_tokens: 0 } });
    expect(stack.sim.requests).toEqual([]);

    const first = await ask({ model, store: false, previous_response_id: warm.id, input: "Weather?" });
    const next = { model, store: false, tools: TOOLS, previous_response_id: first.id, input: answersTo(first) };
    expect(next.input).toHaveLength(2);
    expect(await other.ask(next)).toMatchObject({ status: 400, error: { code: "previous_response_not_found" } });
    expect((await ask(next)).status).toBe("completed");
    expect(views[1]).toMatchObject({ system: "Be kind.", step: 2 });
    expect(stack.sent.previous_response_id).toBeUndefined();
    expect(stack.sim.refusals()).toEqual([]);
    expect(await rowsOf(stack.server, "responses")).toHaveLength(before.length);
  });
});

test("a stored turn after an unstored one can be continued anywhere", async () => {
  const { lastRead } = watchModel(stack.sim);
  const { ask } = await openSocket(stack);
  const first = await ask({ ...hello, input: "first" });
  const { id } = await ask({ ...hello, store: true, input: "second", previous_response_id: first.id });
  await clientOf(stack).responses.create({ ...hello, previous_response_id: id });
  expect(lastRead()).toMatch(/first.*second.*Hi/);
});

test("a native channel gets its own id with the new input, or the whole history without it", async () => {
  const { ask } = await openSocket(stack);
  const request = { model: MODELS.responses, tools: TOOLS };
  const first = await ask({ ...request, input: "Weather?" });
  const next = { ...request, input: answersTo(first), previous_response_id: first.id };
  await ask(next);
  expect(stack.sent).toMatchObject({ input: next.input, previous_response_id: expect.stringMatching(/^resp_(?!dg)/) });
  stack.sim.forget();
  expect((await ask(next)).status).toBe("completed");
  expect(stack.sent.previous_response_id).toBeUndefined();
  expect(stack.sent.input.slice(1)).toEqual([...first.output, ...next.input]);
});

test("a lane runs in order, beside the others", async () => {
  const { send, next, ask, events } = await openSocket(stack);
  stack.sim.inject({ type: "stall", ms: 500 }, { when: ({ raw }) => String(raw).includes("slow") });
  send({ ...hello, stream_id: "a", input: "slow" });
  send({ ...hello, stream_id: "a", input: "after" });
  expect((await ask({ ...hello, stream_id: "b" })).status).toBe("completed");
  expect(events.some(({ type }) => type === "response.completed")).toBe(false);
  for (const said of ["slow", "after"]) {
    const lane = await next("a");
    expectNumbered(lane);
    expect(support.textOf(lane.at(-1).response)).toContain(said);
  }
});

test("a failure evicts its parent on the same lane only", async () => {
  const { ask } = await openSocket(stack);
  const { id: previous_response_id } = await ask({ ...hello, stream_id: "a" });
  const orphan = {
    ...hello,
    previous_response_id,
    input: [{ type: "function_call_output", call_id: "x", output: "" }],
  };
  expect((await ask({ ...orphan, stream_id: "b" })).status).toBe(400);
  expect((await ask({ ...hello, previous_response_id, stream_id: "b" })).status).toBe("completed");
  expect((await ask({ ...orphan, stream_id: "a" })).status).toBe(400);
  expect((await ask({ ...hello, previous_response_id, stream_id: "a" })).error.code).toBe(
    "previous_response_not_found",
  );
});

test("sixteen responses run at once, on at most 32 named lanes", async () => {
  const { send, ask, socket } = await openSocket(stack);
  stack.sim.inject({ type: "stall" }, { times: 99 });
  for (let lane = 0; lane < 32; lane++) send({ ...hello, stream_id: `lane-${lane}` });
  expect((await ask({ ...hello, stream_id: "one-more" })).error.code).toBe("websocket_stream_limit_reached");
  await vi.waitFor(() => expect(stack.sim.requests).toHaveLength(16), 5000);
  socket.terminate();
  await vi.waitFor(() => expect(stack.sim.requests.map(({ hungUp }) => hungUp)).toEqual(Array(16).fill(true)), 5000);
});

test("protocol errors are nested, and leave the socket usable", async () => {
  const { ask, send, next, socket } = await openSocket(stack);
  for (const [act, code] of [
    [() => socket.send("{"), "invalid_request"],
    [() => socket.send(Buffer.from("{}")), "invalid_request"],
    [() => send({ type: "response.cancel" }), "unsupported_event"],
    [() => send({ ...hello, background: true }), "unsupported_parameter"],
    [() => send({ ...hello, stream_id: "a b" }), "invalid_stream_id"],
    [() => send({ ...hello, model: "nothing", generate: false }), "model_not_found"],
  ]) {
    act();
    expect(await next()).toMatchObject([{ type: "error", status: 400, error: { code } }]);
  }
  const steer = { previous_response_id: "resp_1", input: "Faster" };
  expect(await ask({ type: "response.steer", ...steer })).toMatchObject({
    steer,
    error: { code: "steering_not_supported" },
  });
  expect((await ask(hello)).status).toBe("completed");
});

test("a stream error is flat and nested, and adjustments are named", async () => {
  const { send, next } = await openSocket(stack);
  stack.sim.inject({ type: "cut", at: "end" });
  send({ ...hello, presence_penalty: 1 });
  const events = await next();
  const code = "upstream_interrupted";
  expect(events.slice(-2)).toMatchObject([{ type: "error", code, error: { code } }, { type: "response.failed" }]);
  expect(events[0].dragoman.adjusted).toContain("presence_penalty");
});

test("every frame is authorised and metered", async () => {
  await expect(openSocket(stack, "wrong")).rejects.toThrow("401");
  const { key, id } = await stack.newKey({ models: [hello.model], budget_usd: 0.05, rpm: 4 });
  const { ask } = await openSocket(stack, key);
  expect((await ask({ ...hello, model: MODELS.chat })).status).toBe(403);
  expect((await ask({ ...hello, model: MODELS.chat, generate: false })).status).toBe(403);
  stack.sim.script([{ blocks: [{ type: "text", text: "Dear." }], usage: { output: 100_000 } }]);
  expect((await ask(hello)).status).toBe("completed");
  expect((await ask(hello)).status).toBe(402);
  for (const status of ["completed", "completed", 429])
    expect((await ask({ ...hello, generate: false })).status).toBe(status);
  await stack.fetch(`/admin/keys/${id}`, { method: "DELETE" });
  expect((await ask(hello)).status).toBe(401);
});

test("a socket holds twice the largest body, and forgets what does not fit", async () => {
  const { ask, send, closed } = await openSocket(stack);
  const big = { ...hello, generate: false, input: "x".repeat(600_000) };
  const ids = [];
  for (const stream_id of ["a", "b", "c"]) ids.push((await ask({ ...big, stream_id })).id);
  const follow = (previous_response_id) => ask({ ...hello, generate: false, previous_response_id });
  const unkept = await follow(ids[0]);
  expect(unkept.status).toBe("completed");
  expect((await follow(unkept.id)).error.code).toBe("previous_response_not_found");
  send(big);
  expect(await closed).toEqual([1013, "websocket_memory_limit_reached"]);
  const oversized = await openSocket(stack);
  oversized.send({ ...hello, input: "x".repeat(1_100_000) });
  expect((await oversized.closed)[0]).toBe(1009);
});

test("a client that stops reading holds the provider back, and loses nothing", async () => {
  const { socket, send, events } = await openSocket(stack);
  const text = "word ".repeat(60_000);
  stack.sim.script([text]);
  socket.pause();
  send({ ...hello, stream_id: "a".repeat(256) });
  await vi.waitFor(() => expect(stack.sim.requests[0]?.status).toBe(200), 10_000);
  await new Promise((resolve) => setTimeout(resolve, 300));
  expect(stack.server.gateway.inFlight.size).toBe(1);
  const done = new Promise((resolve) =>
    socket.on("message", (data) => data.includes("response.completed") && resolve()),
  );
  socket.resume();
  await done;
  const deltas = events.filter(({ type }) => type === "response.output_text.delta");
  expect(deltas.map(({ delta }) => delta).join("") === text).toBe(true);
});

test("a connection ends after sixty minutes", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const { next, closed } = await openSocket(stack);
  vi.advanceTimersByTime(60 * 60_000);
  vi.useRealTimers();
  expect(await next()).toMatchObject([{ status: 400, error: { code: "websocket_connection_limit_reached" } }]);
  expect((await closed)[0]).toBe(1001);
});

test("a shutdown lets the running response end, then closes", async () => {
  const [busy, idle] = [await openSocket(stack), await openSocket(stack)];
  stack.sim.inject({ type: "stall", ms: 200 });
  const running = busy.ask(hello);
  await vi.waitFor(() => expect(stack.sim.requests).toHaveLength(1));
  await stack.restart();
  expect((await running).status).toBe("completed");
  for (const { closed } of [busy, idle]) expect(await closed).toEqual([1001, "shutting_down"]);
});

test("an offer to upgrade to anything else is ignored", async () => {
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, connection: "Upgrade, HTTP2-Settings", upgrade: "h2c" };
  const body = JSON.stringify({ ...hello, input: "x".repeat(300_000) });
  const reply = await new Promise((resolve) =>
    httpRequest(`${stack.url}/v1/responses`, { method: "POST", headers }, resolve).end(body),
  );
  expect((await json(reply)).status).toBe("completed");
  expect((await refusalOf(clientOf(stack).get("/responses"))).status).toBe(426);
});

test("an upgrade that is pipelined behind a running request ends only its own connection", async () => {
  stack.sim.inject({ type: "stall", at: "headers" }, { when: ({ raw }) => String(raw).includes("slow") });
  const body = JSON.stringify({ ...hello, input: "slow" });
  const head = `HTTP/1.1\r\nhost: gateway\r\nauthorization: Bearer ${ADMIN_KEY}\r\n`;
  const socket = connect(Number(new URL(stack.url).port), "127.0.0.1").resume();
  socket.write(`POST /v1/responses ${head}content-length: ${body.length}\r\n\r\n${body}`);
  socket.write(`GET /health ${head}connection: upgrade\r\nupgrade: h2c\r\n\r\n`);
  await once(socket, "close");
  await vi.waitFor(() => expect(stack.server.gateway.inFlight.size).toBe(0), 5000);
  expect((await stack.fetch("/health")).status).toBe(200);
});
