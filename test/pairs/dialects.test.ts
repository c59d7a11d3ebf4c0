import { afterAll, describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { ask } from "../support/ask.ts";
import { MODELS, PROVIDER_KEY } from "../support/gateway.ts";
import { SAY, usePairs, withStreams } from "../support/pairs.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";
import { eventStream, startStub } from "../support/stub.ts";

const SERVED = {
  deepseek: "deepseek-v4-pro",
  openrouter: "anthropic/claude-sonnet-5",
  vllm: "Qwen/Qwen3-32B",
  ollama: "qwen3:8b",
  llamacpp: "qwen3-8b.gguf",
  groq: "openai/gpt-oss-120b",
  mistral: "magistral-medium-latest",
};

const stub = await startStub();
afterAll(stub.close);
const compatible = (base_url) => ({ type: "openai-compatible", base_url, api_key: PROVIDER_KEY });
const stack = usePairs((url) => ({
  stub: compatible(`${stub.url}/v1`),
  ...Object.fromEntries(Object.keys(SERVED).map((name) => [name, compatible(`${url}/${name}/v1`)])),
}));

const call = (city) => ({ type: "call", name: WEATHER.name, input: { city } });
const routes = Object.keys(SERVED).flatMap((server) => FORMATS.map((client) => [client, server]));

test.each(withStreams(routes))("a %s client finishes a tool loop on %s (stream: %s)", async (...route) => {
  const [client, server, stream] = route;
  stack.sim.script([{ blocks: [{ type: "reasoning", text: "Zwei Städte." }, call("東京"), call("Zürich")] }, "Mild."]);
  const model = `${server}/${SERVED[server]}`;
  const talk = CONVERSATIONS[client]({ url: () => stack.url, model, stream, system: "Be brief.", tools: [WEATHER] });
  const first = await talk.ask("Weather?");
  expect(first.calls.map(({ input }) => input.city)).toEqual(["東京", "Zürich"]);
  // A Chat client gets the reasoning in the server's own field.
  if (client !== "chat") {
    expect(first.reasoning).toBe("Zwei Städte.");
    stack.forgetReasoning();
  }
  expect(await talk.answer(first.calls, () => "21 °C")).toMatchObject({ text: "Mild." });
  expect(stack.sim.refusals()).toEqual([]);
  expect(stack.sim.requests.at(-1).dialect).toBe(server);
  expect(stack.sim.requests.at(-1).raw.toString()).toContain("Zwei Städte.");
});

test.each(routes)("a %s client brings Claude's tool calls to %s", async (client, server) => {
  const options = { url: () => stack.url, tools: [WEATHER] };
  const first = CONVERSATIONS[client]({ ...options, model: MODELS.messages });
  const { calls } = await first.ask("Weather?");
  const second = CONVERSATIONS[client]({ ...options, model: `${server}/${SERVED[server]}` });
  second.history.push(...first.history);
  await second.answer(calls, () => "Mild");
  expect(stack.sim.refusals()).toEqual([]);
  expect(stack.sim.requests.at(-1).raw.toString()).not.toContain("signature");
});

test.each(["deepseek", "mistral"])("%s gets OpenAI's newer spellings in its own", async (server) => {
  const messages = [{ role: "developer", content: "Be brief." }, SAY.chat.user("Hello")];
  await stack.send("chat", `${server}/${SERVED[server]}`, { messages, max_completion_tokens: 900 });
  expect(stack.sent).toMatchObject({ messages: [{ role: "system" }, {}], max_tokens: 900 });
  expect(stack.sim.refusals()).toEqual([]);
});

describe.each(FORMATS)("a %s client", (client) => {
  const chunk = (delta, finish_reason = null) => ({ id: "c", choices: [{ index: 0, delta, finish_reason }] });
  const piece = (index, id, name, input) =>
    chunk({ tool_calls: [{ index, id, function: { name, arguments: input } }] });
  const usage = { id: "c", choices: [], usage: { prompt_tokens: 7, completion_tokens: 3 } };
  const ending = [chunk({}, "tool_calls"), usage, "[DONE]"];
  const [A, B, _] = ['{"a":"}"}', '{"b":2}', undefined];
  const whole = [piece(0, "x", "f", A), piece(1, "y", "g", B)];
  const answerTo = (body: string, stream = true) => {
    stub.reply = { body };
    return ask(client, { url: stack.url, model: "stub/any", stream });
  };

  test.each([
    ["have no index", [piece(_, "x", "f", '{"a":'), piece(_, _, _, '"}"}'), piece(_, "y", "g", B), ...ending]],
    ["are all at index 0", [piece(0, "x", "f", A), piece(0, "y", "g", B), ...ending]],
    ["start at index 1", [piece(1, "x", "f", A), piece(2, "y", "g", B), ...ending]],
    ["have no ids", [piece(0, _, "f", A), piece(0, _, "g", B), ...ending]],
    ["are named late", [piece(0, "x", _, '{"a":'), piece(0, _, "f", '"}"}'), whole[1], ...ending]],
    ["repeat their names", [piece(0, "x", "f", '{"a":"}'), piece(0, _, "f", '"}'), whole[1], ...ending]],
    ["are interleaved", [piece(0, "x", "f", '{"a":'), whole[1], piece(0, _, _, '"}"}'), ...ending]],
    ["end with the reason stop", [...whole, chunk({}, "stop"), usage, "[DONE]"]],
    ["share the finishing chunk", [whole[0], chunk(whole[1].choices[0].delta, "tool_calls"), usage, "[DONE]"]],
    ["end in good order with no reason", [...whole, usage, "[DONE]"]],
  ])("gets calls that %s", async (_name, payloads) => {
    expect(await answerTo(`: PROCESSING\n\n${eventStream(payloads)}`)).toMatchObject({
      calls: [
        { name: "f", input: { a: "}" } },
        { name: "g", input: { b: 2 } },
      ],
      finish: "stop",
      usage: { input: 7, output: 3 },
    });
  });

  test("is charged an estimate where the server reports no usage", async () => {
    expect(await answerTo(eventStream([chunk({ content: "a".repeat(400) }, "stop")]))).toMatchObject({
      finish: "stop",
    });
    const { data } = await (await stack.fetch("/admin/requests?limit=1")).json();
    expect(JSON.stringify(data[0])).toMatch(/"output(?:_tokens)?":100.*"estimated":true/);
  });

  const said = chunk({ role: "assistant", content: "So" });
  const failure = { code: 400, message: "It broke." };
  test.each([
    ["OpenRouter's error in a stream", eventStream([said, { error: failure }]), true, "It broke."],
    ["vLLM's error in a stream", eventStream([said, { object: "error", ...failure }]), true, "It broke."],
    ["a plain error under status 200", JSON.stringify({ error: failure }), false, "It broke."],
    ["a stream that ends with no reason", eventStream([said]), true, "ended before it was complete"],
  ])("hears of %s", async (_name, body, stream, message) => {
    expect((await answerTo(body, stream)).error).toContain(message);
  });
});
