import { afterAll, beforeEach, expect, test, vi } from "vitest";
import { MODELS, providersAt } from "../support/gateway.ts";
import { startStub } from "../support/stub.ts";
import { FORMATS } from "./calls.ts";
import { eventually, useService } from "./support.ts";

const stub = await startStub();
afterAll(() => stub.close());
const on = (provider, more = {}) => ({ channels: [{ provider }], ...more });
const stack = useService("plain", (url) => ({
  providers: {
    ...providersAt(url),
    stub: { type: "openai-compatible", base_url: stub.url },
    claude: { type: "anthropic", base_url: stub.url, api_key: "made-up-key" },
  },
  models: {
    plain: on("stub", { pricing: { input: 0, output: 1 } }),
    cheap: on("stub", { pricing: { input: 0, output: 1 }, fallbacks: ["dear"] }),
    dear: on("stub", { pricing: { input: 1000, output: 1000 } }),
    "claude-sonnet-5": on("claude", { pricing: { input: 0, output: 0 } }),
    "claude-opus-5": on("claude", { pricing: { input: 0, output: 7 } }),
    [MODELS.responses]: on("responses"),
  },
}));

const answer = (content) => ({ choices: [{ message: { role: "assistant", content }, finish_reason: "stop" }] });
const replyWith = (body, status = 200) => {
  stub.reply = { status, body: JSON.stringify(body) };
};
beforeEach(() => replyWith(answer("Hi")));

test.each([400, 500])("the ledger keeps nothing of a provider's %i that quotes the prompt", async (status) => {
  const user = await stack.newKey();
  replyWith({ error: { message: "Cannot read 'my diagnosis'." } }, status);
  for (const format of FORMATS) expect((await stack.call(format, user)).text).toContain("my diagnosis");
  const rows = await stack.rowsOf(user);
  expect(rows).toHaveLength(FORMATS.length);
  for (const { error_message } of rows) expect(error_message).toMatch(`The provider answered ${status}`);
  expect(JSON.stringify(rows)).not.toContain("diagnosis");
});

test("the ledger keeps what a provider says about the account", async () => {
  const user = await stack.newKey();
  replyWith({ error: { message: "Top up your account." } }, 402);
  await stack.call("chat", user);
  expect((await stack.rowsOf(user))[0].error_message).toContain("Top up your account.");
});

test("a client cannot make its own mistake pass for the account's", async () => {
  for (const words of ["insufficient_quota", "Your credit balance is too low", "API key not valid"]) {
    replyWith({ error: { type: "invalid_request_error", message: `Invalid value: '${words}'.` } }, 400);
    expect((await stack.call("chat")).status).toBe(400);
  }
  expect(stack.server.gateway.router.health().filter(({ state }) => state !== "healthy")).toEqual([]);
});

test("a known key's refusals are in the request log, but cannot flood it", async () => {
  const user = await stack.newKey({ models: ["plain"], rpm: 1 });
  await stack.call("chat", user);
  const forbidden = await stack.call("responses", { ...user, model: "dear" });
  await stack.call("gemini", user);
  await stack.post("/v1/embeddings", { model: "plain", input: "a" }, { authorization: `Bearer ${user.key}` });
  expect((await stack.rowsOf(user)).slice(0, 3)).toMatchObject([
    { status: 429, kind: "embed", cost_usd: 0 },
    { status: 429, client_format: "gemini", error_code: "rate_limit_exceeded" },
    { status: 403, id: forbidden.id, model: "dear" },
  ]);
  for (let count = 0; count < 60; count++) await stack.call("chat", user);
  expect((await stack.rowsOf(user)).length).toBeLessThanOrEqual(41);
});

test("storing a conversation counts against the rate limit", async () => {
  const headers = { authorization: `Bearer ${(await stack.newKey({ rpm: 1 })).key}` };
  expect((await stack.post("/v1/conversations", {}, headers)).status).toBe(200);
  expect((await stack.post("/v1/conversations", {}, headers)).status).toBe(429);
});

test("an estimate never charges for more output than was reserved", async () => {
  const user = await stack.newKey({ budget_usd: 0.0003 });
  replyWith(answer(" extraordinarily".repeat(300)));
  for (const format of ["chat", "messages"]) await stack.call(format, user);
  expect(await stack.spentBy(user)).toBe(0.0003);
});

test("a fallback that the budget cannot pay for does not turn an outage into a 402", async () => {
  const user = await stack.newKey({ budget_usd: 0.01 });
  replyWith({ error: { message: "Down." } }, 500);
  const { status, headers } = await stack.call("chat", { ...user, model: "cheap" });
  expect([status, headers.get("x-should-retry"), headers.get("dragoman-fallback")]).toEqual([503, "true", null]);
});

test("a consulted model must be served, is charged at the operator's price, and is not for keys with a budget", async () => {
  const advice = { type: "advisor_message", model: "claude-opus-5", input_tokens: 10, output_tokens: 1000 };
  const usage = { input_tokens: 1, output_tokens: 1, iterations: [advice] };
  replyWith({ type: "message", role: "assistant", content: [], stop_reason: "end_turn", usage });
  const consult = (user, model) => {
    const tools = [{ type: "advisor_20260301", name: "advisor", model }];
    return stack.call("messages", { ...user, model: "claude-sonnet-5", extra: { tools } });
  };
  const user = await stack.newKey();
  expect((await consult(user, "claude-opus-5-6")).status).toBe(403);
  expect((await consult(user, "claude-opus-5")).headers.get("dragoman-cost-usd")).toBe("0.007");
  expect((await consult(await stack.newKey({ budget_usd: 0.001 }), "claude-opus-5")).text).toMatch("cost_not_bounded");
});

test("a budget too small for the provider's own compaction buys a summary", async () => {
  const headers = { authorization: `Bearer ${(await stack.newKey({ budget_usd: 0.05, rpm: 1 })).key}` };
  const reply = await stack.post("/v1/responses/compact", { model: MODELS.responses, input: "Hello" }, headers);
  expect((await reply.json()).output.at(-1).type).toBe("compaction");
  expect(stack.sim.requests).toHaveLength(1);
  expect(stack.sent.max_output_tokens).toBeLessThan(10_000);
});

test("a reload closes the old providers once the requests that may need them have ended", async () => {
  const { gateway } = stack.server;
  const close = vi.spyOn(gateway.router.find(MODELS.responses).model.channels[0].provider, "close");
  const leaving = new AbortController();
  stack.sim.inject({ type: "stall" });
  const running = stack.call("chat", { model: MODELS.responses, signal: leaving.signal }).catch(() => {});
  await stack.providerHas(1);
  await stack.server.reload(gateway.settings);
  expect((await stack.call("chat")).status).toBe(200);
  expect(close).not.toHaveBeenCalled();
  leaving.abort();
  await running;
  await eventually(() => expect(close).toHaveBeenCalledOnce());
});
