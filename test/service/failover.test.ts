import { describe, expect, it, onTestFinished } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { MODELS, PROVIDER_KEY, providersAt } from "../support/gateway.ts";
import { CONVERSATIONS } from "../support/sdk-clients.ts";
import { errorIn, FORMATS, read } from "./calls.ts";
import { answerUsing, eventually, useService, WAYS } from "./support.ts";

const pricing = { input: 1, output: 10 };
const UPSTREAMS = Object.entries(MODELS);
const closed = await startSimulator();
await closed.close();

/** Each model has two channels in its own format, told apart by a header. */
const stack = useService(MODELS.messages, (url) => {
  const providers = { gone: { ...providersAt(closed.url).messages } };
  const models = {};
  for (const [format, provider] of Object.entries(providersAt(url))) {
    for (const side of ["a", "b"]) providers[`${format}-${side}`] = { ...provider, headers: { "x-side": side } };
    models[MODELS[format]] = { pricing, channels: [{ provider: `${format}-a` }, { provider: `${format}-b` }] };
  }
  providers.hasty = { ...providers["messages-a"], timeouts: { first_byte: 0.05, idle: 0.05 } };
  const over = (names, more) => ({
    pricing,
    channels: names.map((provider) => ({ provider, model: MODELS.messages, weight: more?.weight })),
    fallbacks: more?.fallbacks,
  });
  Object.assign(models, {
    "first-gone": over(["gone", "messages-b"]),
    "all-gone": over(["gone"]),
    impatient: over(["hasty", "messages-b"]),
    spread: over(["messages-a", "messages-b"], { weight: 1 }),
    "with-fallback": over(["messages-a"], { fallbacks: [MODELS.gemini] }),
  });
  return { providers, models };
});

const onFirst = { when: ({ headers }) => headers["x-side"] === "a" };
const always = { when: () => true };
const sides = () => stack.sim.requests.map(({ headers }) => headers["x-side"]);

async function afresh(fault, scope) {
  await stack.server.reload(stack.server.gateway.settings);
  stack.sim.reset();
  stack.sim.script(() => answerUsing({ input: 1000, output: 100 }));
  if (fault) stack.sim.inject(fault, scope);
}

/** Calls every model in every way. Each conversation is new, so none remembers a move. */
async function onEveryPair(fault, check, ways = WAYS) {
  for (const [upstream, model] of UPSTREAMS) {
    for (const { format, stream } of ways) {
      await afresh(fault, onFirst);
      const reply = await stack.call(format, { model, stream, text: crypto.randomUUID() });
      const row = await stack.admin(`requests/${reply.id}`);
      check({ ...reply, row }, `${format} from ${upstream}, stream: ${stream}`);
    }
  }
}

describe("with one of two channels failing", () => {
  it.each([
    { type: "status", status: 401 },
    { type: "status", status: 429, retryAfter: 30 },
    { type: "status", status: 500 },
    { type: "error", at: "start", status: 503 },
  ])("the client sees no error and pays once: %j", (fault) =>
    onEveryPair(fault, ({ isAnswered, row, text }, label) => {
      expect([isAnswered, sides(), row.cost_usd_exact], label).toEqual([true, ["a", "b"], "0.002"]);
      expect(text, label).not.toMatch(/"error":\s*{/);
      expect(text.match(/"type":"(?:message_start|response\.created)"/g)?.length ?? 1, label).toBe(1);
    }),
  );

  it.each(WAYS)("a refused connection is passed over: %j", async ({ format, stream }) => {
    expect((await stack.call(format, { model: "first-gone", stream })).isAnswered).toBe(true);
    expect(sides()).toEqual(["b"]);
  });

  it.each([{ type: "cut" }, { type: "cut", at: "end" }, { type: "error" }, { type: "garbage" }])(
    "a half-delivered stream is not sent again, never looks finished, and is charged: %j",
    (fault) =>
      onEveryPair(
        fault,
        ({ isAnswered, text, row }, label) => {
          expect([isAnswered, sides()], label).toEqual([false, ["a"]]);
          expect(text, label).toMatch(/"error":\s*{/);
          expect(row.cost_usd, label).toBeGreaterThan(0);
          expect(row.status, label).toBeGreaterThanOrEqual(500);
        },
        WAYS.filter(({ stream }) => stream),
      ),
  );

  it.each(FORMATS)("the %s SDK throws on a half-delivered stream", async (format) => {
    for (const [, model] of UPSTREAMS) {
      stack.sim.inject({ type: "cut" });
      const conversation = CONVERSATIONS[format]({ url: () => stack.url, model, stream: true });
      await expect(conversation.ask("Well?")).rejects.toThrow("ended before it was complete");
    }
  });

  it.each(WAYS)("a connection lost after the request was sent is not tried again: %j", async ({ format, stream }) => {
    stack.sim.inject({ type: "cut", at: "start", reset: true });
    const { status } = await stack.call(format, { stream, text: crypto.randomUUID() });
    expect([status, sides()]).toEqual([502, ["a"]]);
  });

  it("a time-out is not sent again, and tells clients not to", async () => {
    for (const at of ["headers", "start"]) stack.sim.inject({ type: "stall", at }, { times: WAYS.length / 2 });
    const replies = await Promise.all(
      WAYS.map(({ format, stream }) => stack.call(format, { model: "impatient", stream })),
    );
    for (const { status, headers } of replies) expect([status, headers.get("x-should-retry")]).toEqual([504, "false"]);
    expect(sides()).toEqual(WAYS.map(() => "a"));
    await eventually(() => expect(stack.sim.requests.every(({ hungUp }) => hungUp)).toBe(true));
  });

  it("the client's own fault is passed on, and costs nothing", () =>
    onEveryPair({ type: "status", status: 400, message: "No such thing." }, ({ status, body, row }, label) => {
      expect([status, body.error.message, sides(), row.cost_usd], label).toEqual([400, "No such thing.", ["a"], 0]);
    }));
});

describe.each(FORMATS)("when every channel fails, a %s client", (format) => {
  it.each([
    [500, true],
    [401, false],
  ])("is told whether to retry after a %i, and learns no address or secret", async (status, retryable) => {
    const secrets = `${stack.sim.url} ${PROVIDER_KEY}`;
    stack.sim.inject({ type: "status", status, message: `Broken at ${secrets}` }, always);
    const reply = await stack.call(format);
    expect(errorIn(format, reply.body)).toMatchObject({ code: "all_channels_failed", retryable });
    expect([reply.status, reply.headers.get("x-should-retry")]).toEqual([503, String(retryable)]);
    expect(reply.text).not.toMatch(/127\.0\.0\.1|provider-key/);
  });

  it("learns no address or secret from a refusal, a broken stream or a dead host", async () => {
    const secrets = `${stack.sim.url} ${PROVIDER_KEY}`;
    for (const fault of [{ type: "status", status: 400 }, { type: "error" }]) {
      for (const [, model] of UPSTREAMS) {
        stack.sim.inject({ ...fault, message: `Broken at ${secrets}`, code: PROVIDER_KEY });
        const { text } = await stack.call(format, { model, stream: true });
        expect(text).toContain("Broken at");
        expect(text).not.toMatch(/127\.0\.0\.1|provider-key/);
      }
    }
    const { status, text } = await stack.call(format, { model: "all-gone" });
    expect([status, text.includes("127.0.0.1")]).toEqual([503, false]);
  });

  it("is told the provider's Retry-After, during which the provider is left alone", async () => {
    stack.sim.inject({ type: "status", status: 429, retryAfter: 30 }, always);
    for (const _ of [1, 2]) {
      const { status, headers } = await stack.call(format);
      expect([status, Number(headers.get("retry-after"))]).toEqual([429, expect.closeTo(30, -1)]);
    }
    expect(sides()).toEqual(["a", "b"]);
  });

  it.each([false, true])("gets a listed fallback, and is told so (stream: %s)", async (stream) => {
    stack.sim.inject({ type: "status", status: 500 });
    const { isAnswered, headers, text } = await stack.call(format, { model: "with-fallback", stream });
    expect([isAnswered, headers.get("dragoman-fallback")]).toEqual([true, MODELS.gemini]);
    expect(text).toContain(`"${MODELS.gemini}"`);
  });

  it("gets no fallback that its key may not use", async () => {
    const { key } = await stack.newKey({ models: ["with-fallback"] });
    stack.sim.inject({ type: "status", status: 500 });
    expect((await stack.call(format, { model: "with-fallback", key })).status).toBe(503);
    expect(sides()).toEqual(["a"]);
  });
});

describe.each(FORMATS)("a %s client that waits long", (format) => {
  const wait = (seconds) => {
    for (let second = 0; second < seconds; second++) stack.server.gateway.inFlight.tick();
  };

  /** The first provider call holds still until the gateway has waited, then suffers the fault. */
  function waitBefore(fault) {
    const when = () => {
      wait(45);
      return true;
    };
    stack.sim.inject(fault, { times: 1, when });
  }

  it.each(UPSTREAMS)("has its SDK accept keep-alives and then a failover to %s", async (_, model) => {
    stack.sim.script(() => "Worth the wait.");
    waitBefore({ type: "error", at: "start", status: 500 });
    const answer = await CONVERSATIONS[format]({ url: () => stack.url, model, stream: true }).ask(crypto.randomUUID());
    expect([answer.text, sides()]).toEqual(["Worth the wait.", ["a", "b"]]);
  });

  it("has its SDK accept keep-alives between any two events", async () => {
    const ticking = setInterval(() => wait(15), 1);
    onTestFinished(() => clearInterval(ticking));
    for (const [, model] of UPSTREAMS) {
      stack.sim.script(() => "Worth the wait.");
      stack.sim.inject({ type: "pace", ms: 3 });
      const answer = await CONVERSATIONS[format]({ url: () => stack.url, model, stream: true }).ask("Well?");
      expect(answer.text).toBe("Worth the wait.");
    }
  });

  it("gets headers after 15 seconds, and the fallback's name although they have gone", async () => {
    waitBefore({ type: "status", status: 500 });
    const response = await stack.send(format, { model: "with-fallback", stream: true });
    const { text, isAnswered } = await read(format, response);
    expect([isAnswered, response.headers.has("dragoman-fallback")]).toEqual([true, false]);
    expect(text).toContain(`"fallback":"${MODELS.gemini}"`);
  });

  it("gets a late error inside the stream", async () => {
    waitBefore({ type: "status", status: 400, message: "Too late." });
    const { status, isAnswered, text } = await stack.call(format, { stream: true });
    expect([status, isAnswered, text.includes("Too late.")]).toEqual([200, false, true]);
  });
});

it.each(FORMATS)("spreads %s conversations over channels, and keeps each on its own", async (format) => {
  const used = new Set();
  for (let number = 0; number < 8; number++) {
    stack.sim.reset();
    const conversation = CONVERSATIONS[format]({ url: () => stack.url, model: "spread" });
    for (const text of [`Topic ${number}`, "Go on", "And then?"]) await conversation.ask(text);
    expect(new Set(sides()).size).toBe(1);
    used.add(sides()[0]);
  }
  expect(used.size).toBe(2);
});
