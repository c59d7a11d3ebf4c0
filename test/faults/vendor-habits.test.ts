// What one vendor lets pass and another does not.
import { afterAll, expect, test } from "vitest";
import { mostInput } from "../../src/conversation/estimate.ts";
import { CODECS } from "../../src/formats/index.ts";
import { PROVIDER_KEY } from "../support/gateway.ts";
import { CROSSINGS, LENIENT, PNG, requestOf, SAY, usePairs } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { eventStream, startStub } from "../support/stub.ts";

const stub = await startStub();
afterAll(stub.close);
const stack = usePairs(() => ({
  google: { type: "gemini", base_url: stub.url, api_key: PROVIDER_KEY },
  anthropic: { type: "anthropic", base_url: stub.url, api_key: PROVIDER_KEY },
}));
const { user } = SAY.chat;
const SEARCH = { type: "web_search" };
const strict = { headers: { "dragoman-strict": "true" } };

test.each([false, true])("Gemini's citations survive a call after the cited text (stream: %s)", async (stream) => {
  const says = (parts, more = {}) => ({ candidates: [{ content: { parts }, ...more }] });
  const groundingMetadata = {
    groundingChunks: [{ web: { uri: "https://example.com/", title: "Example" } }],
    groundingSupports: [{ segment: { text: "It snows." }, groundingChunkIndices: [0] }],
  };
  const call = { functionCall: { name: WEATHER.name, args: { city: "Oslo" } } };
  const ending = says([], { groundingMetadata, finishReason: "STOP" });
  stub.reply = { body: eventStream([says([{ text: "It snows." }]), says([call]), ending]) };
  const tools = [SEARCH, ...SAY.responses.tools([WEATHER])];
  expect(await stack.send("responses", "google/gemini-3.5-flash", { tools }, { stream })).toMatchObject({
    citations: ["https://example.com/"],
    calls: [{ input: { city: "Oslo" } }],
  });
});

test.each(["chat", "responses"])("OpenAI gets no cache_control in a %s request that passes through", async (client) => {
  const cache_control = { type: "ephemeral" };
  const content = [{ type: client === "chat" ? "text" : "input_text", text: "Hello", cache_control }];
  const tools = SAY[client].tools([WEATHER]).map((tool) => ({ ...tool, cache_control }));
  const reply = await stack.send(client, LENIENT[client], {
    ...SAY[client].history([user(content)]),
    tools,
    cache_control,
  });
  expect(reply).toMatchObject({ status: 200, adjusted: "cache_control (left out)" });
  expect(JSON.stringify(stack.sent)).not.toContain("cache_control");
});

test.each([
  ["chat", "deepseek-v4-pro", { temperature: 0.5, reasoning_effort: "medium" }],
  ["gemini", "gemini-3.5-flash", { generationConfig: { thinkingConfig: { thinkingBudget: 8192 } } }],
])("a %s request keeps the settings that %s maps by itself", async (client, model, members) => {
  expect(await stack.send(client, model, members, strict)).toMatchObject({ status: 200 });
  expect(stack.sent).toMatchObject(members);
});

test("a budget that DeepSeek cannot take is reported", async () => {
  const reply = await stack.send("chat", "deepseek-v4-pro", { reasoning: { max_tokens: 2000 } });
  expect(reply.adjusted).toContain("reasoning.budget");
});

test.each(CROSSINGS)(
  "a %s history that opens with two assistant messages reaches %s whole",
  async (client, upstream) => {
    const say = SAY[client];
    const answer = (text) => ({ ...say.user(text), role: client === "gemini" ? "model" : "assistant" });
    const history = say.history([answer("Welcome."), answer("Ask away."), say.user("Hello"), say.user("Anyone?")]);
    expect(await stack.send(client, LENIENT[upstream], history)).toMatchObject({ status: 200 });
    expect(JSON.stringify(stack.sent)).toMatch(/Welcome\..*Ask away\..*Hello.*Anyone/);
  },
);

test("the effort none switches DeepSeek's thinking off", async () => {
  await stack.send("chat", "deepseek-v4-pro", { reasoning_effort: "none" });
  expect([stack.sent.thinking, stack.sent.reasoning_effort]).toEqual([{ type: "disabled" }, undefined]);
});

test.each(["chat", "responses", "gemini"])("Anthropic's client-run tools are functions on %s", async (upstream) => {
  const tools = [
    { type: "bash_20250124", name: "bash" },
    { type: "text_editor_20250728", name: "str_replace_based_edit_tool" },
    { type: "memory_20250818", name: "memory" },
  ];
  const call = { name: "bash", input: { command: "ls" } };
  stack.sim.script([{ blocks: [{ type: "call", ...call }] }]);
  expect(await stack.send("messages", LENIENT[upstream], { tools })).toMatchObject({ calls: [call] });
  expect(JSON.stringify(stack.sent.tools)).toMatch(/restart.*old_str.*new_path/);
});

test.each(["messages", "gemini"])("tool_choice none keeps %s from searching", async (upstream) => {
  await stack.send("responses", LENIENT[upstream], { tools: [SEARCH], tool_choice: "none" });
  expect(stack.sent.tools).toBeUndefined();
});

test("a function called web_search does not collide with Claude's search", async () => {
  const tools = [SEARCH, ...SAY.responses.tools([{ ...WEATHER, name: "web_search" }])];
  const reply = await stack.send("responses", LENIENT.messages, { tools });
  expect(reply).toMatchObject({ status: 200, calls: [{ name: "web_search" }, { name: "web_search" }] });
});

test("Claude gets an image under its true type", async () => {
  const content = [{ type: "image_url", image_url: { url: `data:image/jpeg;base64,${PNG}` } }];
  await stack.send("chat", LENIENT.messages, { messages: [user(content)] });
  expect(stack.sent.messages[0].content[0].source.media_type).toBe("image/png");
});

test("a turn of Claude's that was cut before its signature leaves no empty message", async () => {
  const content = [{ type: "thinking", thinking: "Hm" }];
  stub.reply = { body: JSON.stringify({ content, stop_reason: "max_tokens" }) };
  const { message } = (await stack.send("chat", "anthropic/claude-sonnet-4-6")).payloads[0].choices[0];
  const reply = await stack.send("chat", LENIENT.messages, { messages: [user("Hello"), message, user("Go on")] });
  expect([reply.status, stack.sim.refusals()]).toEqual([200, []]);
});

test("Gemini gets no seed above 32 bits", async () => {
  expect(await stack.send("chat", LENIENT.gemini, { seed: 2 ** 40 })).toMatchObject({ adjusted: "seed (left out)" });
});

test.each(["messages", "gemini"])("an output format's description reaches %s", async (upstream) => {
  const format = { type: "json_schema", name: "a", description: "Tomorrow's weather", schema: WEATHER.schema };
  await stack.send("responses", LENIENT[upstream], { text: { format } });
  expect(JSON.stringify(stack.sent)).toContain("Tomorrow's weather");
});

test("a described $ref stands alone for OpenAI, and each null that stood for absence goes", async () => {
  const object = (properties, required = []) => ({ type: "object", properties, required });
  const given = { a: { $ref: "#/$defs/A", description: "First" }, note: { type: ["string", "null"] } };
  const schema = { ...object(given, ["a", "note"]), $defs: { A: object({ note: { type: "string" } }) } };
  stack.sim.script(['{"a":{"note":null},"note":null}']);
  const output_config = { format: { type: "json_schema", schema } };
  const reply = await stack.send("messages", LENIENT.responses, { output_config });
  expect(stack.sent.text.format.schema.properties.a).toEqual({ anyOf: [{ $ref: "#/$defs/A" }], description: "First" });
  expect(reply.text).toBe('{"a":{},"note":null}');
});

test("the bound on input allows for what a request's size does not show, and no more", () => {
  const bound = (members, imageTokens?) =>
    mostInput(CODECS.messages.client.readRequest(requestOf("messages", "any", members)), 500, imageTokens);
  const holding = (type, media_type) => ({
    messages: [user([{ type, source: { type: "base64", media_type, data: "" } }])],
  });
  expect(bound({})).toBeLessThan(1000);
  expect(bound(holding("document", "text/plain"))).toBeLessThan(1000);
  expect(bound(holding("document", "application/pdf"))).toBe(Number.POSITIVE_INFINITY);
  expect(bound(holding("image", "image/png"), 48_169)).toBeGreaterThan(48_169);
  for (const type of ["memory_20250818", "code_execution_20250825", "web_search_20250305"]) {
    expect(bound({ tools: [{ type, name: "tool" }] })).toBeGreaterThan(5000);
  }
});

test("a budget covers the reasoning that the gateway puts back", async () => {
  const { key } = await stack.newKey({ budget_usd: 0.5 });
  const headers = { authorization: `Bearer ${key}` };
  const content = [
    { type: "thinking", thinking: "a".repeat(400_000), signature: "s" },
    { type: "text", text: "Hi" },
  ];
  stub.reply = {
    body: JSON.stringify({ content, stop_reason: "end_turn", usage: { input_tokens: 1, output_tokens: 1 } }),
  };
  const send = (...messages) => stack.send("chat", "anthropic/claude-sonnet-4-6", { messages }, { headers });
  expect((await send(user("Hello"))).status).toBe(200);
  expect((await send(user("Hello"), { role: "assistant", content: "Hi" }, user("More"))).status).toBe(402);
});
