import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { tokenize } from "../../src/resources/tokenizer.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { newUser } from "./support.ts";

const stack = useGateway();
const PATH = "/v1/messages/count_tokens";
const messages = [{ role: "user", content: "What is the weather in Oslo?" }];
const contents = [{ role: "user", parts: [{ text: "What is the weather in Oslo?" }] }];
const tools = [{ name: WEATHER.name, description: WEATHER.description, input_schema: WEATHER.schema }];
const providersCount = () => {
  const { input_tokens, totalTokens } = stack.sim.requests.at(-1).reply;
  return input_tokens ?? totalTokens;
};

describe.each([MODELS.responses, MODELS.messages, MODELS.gemini])("the provider's own count of %s", (model) => {
  test("reaches Anthropic's SDK, free of charge", async () => {
    const user = await newUser(stack);
    const request = { model, messages, tools, system: "Be brief.", thinking: { type: "adaptive" } };
    const { data, response } = await user.anthropic.messages.countTokens(request).withResponse();
    expect(stack.sim.refusals()).toEqual([]);
    expect(data).toEqual({ input_tokens: providersCount() });
    expect(stack.sim.requests.at(-1).raw).toMatch(/Be brief.*get_weather|get_weather.*Be brief/);
    expect(response.headers.get("dragoman-estimated")).toBeNull();
    expect(await user.spent()).toBe(0);
  });

  test("reaches Google's SDK, and a client that sends a whole request", async () => {
    const user = await newUser(stack);
    const { totalTokens } = await user.google.models.countTokens({ model, contents });
    expect(totalTokens).toBe(providersCount());
    const whole = {
      model: `models/${model}`,
      contents,
      system_instruction: { parts: [{ text: "Be brief, please." }] },
    };
    const reply = await user.post(`/v1beta/models/${model}:countTokens`, { generate_content_request: whole });
    expect(await reply.json()).toEqual({ totalTokens: providersCount() });
    expect(providersCount()).toBeGreaterThan(totalTokens);
    expect(stack.sim.refusals()).toEqual([]);
  });
});

test("a request that passes through is counted as it was sent", async () => {
  const body = { model: "claude-haiku-4-5", messages, thinking: { type: "enabled", budget_tokens: 8000 } };
  await stack.post(`${PATH}?beta=true`, body, { "anthropic-beta": "token-counting-2024-11-01" });
  expect(stack.sent).toEqual(body);
  expect(stack.sim.requests[0].headers["anthropic-beta"]).toBe("token-counting-2024-11-01");
});

test("a provider without a counting route gets no call, and the count is marked as an estimate", async () => {
  const reply = await stack.post(PATH, { model: MODELS.chat, messages });
  expect(reply.headers.get("dragoman-estimated")).toBe("true");
  expect(await reply.json()).toEqual({ input_tokens: 4 + countTokens(messages[0].content) });
  expect(stack.sim.requests).toEqual([]);
});

test.each([404, 429, 500])("a provider's %i gives an estimate, and leaves the channel healthy", async (status) => {
  stack.sim.inject({ type: "status", status, retryAfter: 30 });
  const reply = await stack.post(PATH, { model: MODELS.messages, messages });
  expect([reply.status, reply.headers.get("dragoman-estimated")]).toEqual([200, "true"]);
  expect(stack.server.gateway.router.health().filter(({ state }) => state !== "healthy")).toEqual([]);
});

test("a provider's refusal of the client's own request reaches the client", async () => {
  const reply = await stack.post(PATH, { model: MODELS.messages, messages, tools: [...tools, ...tools] });
  expect(reply.status).toBe(400);
  expect((await reply.json()).error.message).toMatch(/unique/);
});

test.each(Object.values(MODELS))("a history that ends with the model's turn is counted for %s", async (model) => {
  const history = [...contents, { role: "model", parts: [{ text: "Cold." }] }];
  const { totalTokens } = await (await newUser(stack)).google.models.countTokens({ model, contents: history });
  expect(totalTokens).toBeGreaterThan(5);
});

test("counting is authorised and rate-limited", async () => {
  const user = await newUser(stack, { models: [MODELS.messages], rpm: 1 });
  const statuses = [];
  for (const model of [MODELS.gemini, MODELS.messages, MODELS.messages])
    statuses.push((await user.post(PATH, { model, messages })).status);
  expect(statuses).toEqual([403, 200, 429]);
  expect((await stack.post(PATH, {}, { authorization: "Bearer wrong" })).status).toBe(401);
});

test.each([
  { contents, generateContentRequest: { contents } },
  { generateContentRequest: { model: "other", contents } },
  {},
])("an unclear Gemini count is refused: %j", async (body) => {
  const reply = await stack.post(`/v1/models/${MODELS.gemini}:countTokens`, body);
  expect((await reply.json()).error.status).toBe("INVALID_ARGUMENT");
  expect(stack.sim.requests).toEqual([]);
});

describe("the tokenizer", () => {
  test("counts prose and code in slices as it would whole", async () => {
    const text = "The ship's log said: naïve 東京 🙂 1234567.\n\n    if (a <= b) { return c; }\n".repeat(200);
    expect(await tokenize([text])).toBe(countTokens(text));
  });

  test("reads a special token as text", async () => {
    expect(await tokenize(["<|endoftext|>"])).toBeGreaterThan(1);
  });

  test("lets other work run during a long text without spaces, and stops when asked", async () => {
    const controller = new AbortController();
    await tokenize([]);
    setImmediate(() => controller.abort(new Error("left")));
    await expect(tokenize(["a".repeat(10_000_000)], controller.signal)).rejects.toThrow("left");
  });
});

test.each(Object.values(MODELS))("OpenAI's SDK gets a count for %s", async (model) => {
  const { openai } = await newUser(stack);
  const { data, response } = await openai.responses.inputTokens.count({ model, input: "Hello there" }).withResponse();
  expect(data.input_tokens).toBeGreaterThan(0);
  expect(response.headers.has("dragoman-estimated")).toBe(model === MODELS.chat);
});
