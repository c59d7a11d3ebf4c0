// Servers whose name says nothing, with models outside the catalog.
import { afterAll, beforeEach, expect, test } from "vitest";
import { PROVIDER_KEY } from "../support/gateway.ts";
import { SAY, toolLoop, usePairs } from "../support/pairs.ts";
import { eventStream, startStub } from "../support/stub.ts";

const stub = await startStub();
afterAll(stub.close);
const server = (more = {}) => ({ type: "openai-compatible", base_url: stub.url, api_key: PROVIDER_KEY, ...more });
const stack = usePairs(() => ({
  box: server(),
  home: server({ dialect: "llamacpp" }),
  items: server({ formats: ["openai_responses"] }),
  blocks: server({ formats: ["anthropic_messages"] }),
}));

const received = () => JSON.parse(stub.received.body);
const json = (body, status = 200) => ({ status, body: JSON.stringify(body) });
const usage = { prompt_tokens: 7, completion_tokens: 3 };
const completion = (message, more = {}) => json({ choices: [{ message, finish_reason: "stop", ...more }], usage });
const answerWith = (reply) => Object.defineProperty(stub, "reply", { get: reply, configurable: true });
const refuseIf = (isRefused, message, status = 400, accepted = completion({ content: "Hi" })) =>
  answerWith(() => (isRefused(received()) ? json({ error: { message } }, status) : accepted));
beforeEach(() => void answerWith(() => completion({ content: "Hi" })));

const { user } = SAY.chat;
const loop = [{ id: "call_1", input: { city: "Oslo" }, text: "Snow" }];
const developer = (content) => ({ role: "developer", content });
const manyRoles = { input: [developer("A"), developer("B"), user("C"), developer("D"), user("E")] };

test.each([
  ["System message must be at the beginning.", 500, "responses", manyRoles, ({ messages }) => messages.length > 2],
  ["Conversation roles must alternate user/assistant", 400, "responses", manyRoles, (body) => body.messages[2]],
  [
    "The `reasoning_content` in the thinking mode must be passed back to the API.",
    400,
    "chat",
    toolLoop("chat", loop),
    ({ messages }) => messages[1].reasoning_content !== "",
  ],
  ["Unrecognized request argument supplied: stream_options", 400, "gemini", {}, (body) => body.stream_options],
  ["'max_tokens' is not supported. Use 'max_completion_tokens'.", 400, "messages", {}, (body) => body.max_tokens],
  ["Unsupported parameter: 'temperature'", 400, "messages", { temperature: 0.5 }, (body) => body.temperature],
])("meets the demand: %s", async (message, status, client, members, isRefused) => {
  refuseIf(isRefused, message, status);
  const reply = await stack.send(client, "box/any", members, { stream: true });
  expect(reply).toMatchObject({ status: 200, text: "Hi", adjusted: expect.stringMatching(/dialect|temperature/) });
});

test("leaves a Chat client the refusal of what it wrote itself", async () => {
  refuseIf((body) => body.temperature, "Unsupported parameter: 'temperature'");
  expect(await stack.send("chat", "box/any", { temperature: 0.5 })).toMatchObject({ status: 400 });
});

test.each(["chat", "messages"])(
  "a server that refuses its own reasoning gets none from a %s client",
  async (client) => {
    const thoughtful = completion({ content: "Hi", reasoning_content: "Hm" });
    refuseIf(({ messages }) => messages[1]?.reasoning_content, "reasoning_content is unsupported", 400, thoughtful);
    await stack.send(client, "box/any");
    const messages = [user("Hello"), { role: "assistant", content: "Hi" }, user("More")];
    expect(await stack.send(client, "box/any", { messages })).toMatchObject({ status: 200 });
  },
);

test("system text and tool results arrive as strings, which every server takes", async () => {
  const texts = ["A", "B"].map((text) => ({ type: "text", text }));
  await stack.send("messages", "box/any", { system: texts, ...toolLoop("messages", [{ ...loop[0], text: texts }]) });
  expect(received().messages).toMatchObject([{ content: "A\n\nB" }, {}, {}, { content: "A\n\nB" }]);
});

test.each(["stop_reason", "matched_stop"])("a Messages client learns the stop sequence in %s", async (field) => {
  answerWith(() => completion({ content: "Hi" }, { [field]: "END" }));
  const { payloads } = await stack.send("messages", "box/any", { stop_sequences: ["END"] });
  expect(payloads[0]).toMatchObject({ stop_reason: "stop_sequence", stop_sequence: "END" });
});

test.each([
  ["<think>a < b</think>Yes </think>", { reasoning: "a < b", text: "Yes </think>" }],
  ["<thin> is <think>", { reasoning: "", text: "<thin> is <think>" }],
  ["<th", { reasoning: "", text: "<th" }],
])("a local server's %s is read letter by letter, and goes back as it came", async (content, meaning) => {
  const chunks = [...content].map((letter) => ({ choices: [{ delta: { content: letter } }] }));
  answerWith(() => ({ body: eventStream([...chunks, { choices: [{ finish_reason: "stop" }], usage }, "[DONE]"]) }));
  const [message] = (await stack.send("messages", "home/any")).payloads;
  expect(await stack.send("messages", "home/any", {}, { stream: true })).toMatchObject(meaning);
  await stack.send("messages", "home/any", { messages: [user("Hello"), message, user("More")] });
  expect(received().messages[1].content).toBe(content);
});

test.each([
  ["items/any", "gpt-5.6-terra"],
  ["blocks/any", "claude-sonnet-5"],
])("%s gets none of the reasoning of %s, whose format it speaks", async (unknown, known) => {
  stack.sim.script([
    {
      blocks: [
        { type: "reasoning", text: "Private." },
        { type: "text", text: "Hi" },
      ],
    },
  ]);
  const first = await stack.send("gemini", known, { generationConfig: { thinkingConfig: { includeThoughts: true } } });
  expect(first.reasoning).toBe("Private.");
  const { user: says } = SAY.gemini;
  await stack.send("gemini", unknown, {
    contents: [says("Hello"), first.payloads[0].candidates[0].content, says("So")],
  });
  expect(stub.received.body).toContain("Hi");
  expect(stub.received.body).not.toMatch(/Private|signature|encrypted/);
});

const unsigned = { type: "thinking", thinking: "Hm", signature: "" };

test("a Messages server gets back the thinking that it did not sign", async () => {
  const content = [unsigned, { type: "text", text: "Hi" }];
  answerWith(() => json({ content, stop_reason: "end_turn", usage: { input_tokens: 1, output_tokens: 1 } }));
  const { message } = (await stack.send("chat", "blocks/any")).payloads[0].choices[0];
  await stack.send("chat", "blocks/any", { messages: [user("Hello"), message, user("More")] });
  expect(received().messages[1].content).toEqual(content);
});

test("Claude and GPT get no reasoning that a compatible server left in a history of their own format", async () => {
  const answer = { role: "assistant", content: [unsigned, { type: "text", text: "Hi" }] };
  const raw = { type: "reasoning", id: "rs_1", summary: [], content: [{ type: "reasoning_text", text: "Hm" }] };
  const [call] = SAY.responses.calls(loop);
  for (const [client, known, unknown, history] of [
    ["messages", "claude-sonnet-5", "blocks/any", [user("Hello"), answer, user("More")]],
    ["responses", "gpt-5.6-terra", "items/any", [raw, { ...call, id: "ft_1" }, ...SAY.responses.results(loop)]],
  ]) {
    const reply = await stack.send(client, known, SAY[client].history(history));
    expect(reply).toMatchObject({ status: 200, adjusted: expect.stringContaining("reasoning") });
    expect(JSON.stringify(stack.sent)).not.toMatch(/"Hm"|ft_1/);
    await stack.send(client, unknown, SAY[client].history(history));
    expect(stub.received.body).toContain('"Hm"');
  }
  expect(stack.sim.refusals()).toEqual([]);
});
