import { expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { MODELS, PROVIDER_KEY } from "../support/gateway.ts";
import { CROSSINGS, SAY, toolLoop, usePairs } from "../support/pairs.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";

const stack = usePairs((url) => {
  const twice = (type, path = "") => ({ type, base_url: url + path, api_key: [PROVIDER_KEY, PROVIDER_KEY] });
  return { "two-responses": twice("openai", "/v1"), "two-messages": twice("anthropic"), "two-gemini": twice("gemini") };
});
const THINKING = {
  chat: { reasoning_effort: "high" },
  responses: { reasoning: { effort: "high" } },
  gemini: { generationConfig: { thinkingConfig: { thinkingLevel: "HIGH" } } },
};
const limit = (client, tokens) =>
  client === "gemini"
    ? { generationConfig: { ...THINKING.gemini.generationConfig, maxOutputTokens: tokens } }
    : { ...THINKING[client], [client === "chat" ? "max_tokens" : "max_output_tokens"]: tokens };

test.each(CROSSINGS)(
  "a %s client that keeps only the calls still returns %s its reasoning",
  async (client, upstream) => {
    const say = SAY[client];
    const think = { type: "reasoning", text: "Look it up." };
    stack.sim.script([{ blocks: [think, { type: "call", name: WEATHER.name, input: { city: "Oslo" } }] }]);
    const talk = CONVERSATIONS[client]({ url: () => stack.url, model: MODELS[upstream], tools: [WEATHER] });
    const { calls } = await talk.ask("Hello");
    talk.history.splice(1, talk.history.length, ...say.calls(calls));
    await talk.answer(calls, () => "Mild");
    const [first, second] = stack.sim.requests;
    expect(second.replayed).toEqual(first.signatures);
    if (upstream === "chat") expect(second.body.messages[1].reasoning_content).toBe(think.text);
  },
);

test.each(CROSSINGS)("reasoning that a %s client has lost for good does not stop %s", async (client, upstream) => {
  const members = { ...toolLoop(client, [{ id: "call_1", input: {}, text: "Mild" }]), ...THINKING[client] };
  expect(await stack.send(client, MODELS[upstream], members)).toMatchObject({ status: 200 });
  expect(stack.sim.refusals()).toEqual([]);
});

test.each(Object.keys(THINKING))("a %s client's effort fits a Claude that needs a budget", async (client) => {
  const thinkingFor = async (members) => {
    expect(await stack.send(client, "claude-haiku-4-5", members)).toMatchObject({ status: 200 });
    return stack.sent.thinking;
  };
  expect(await thinkingFor(limit(client, 1100))).toMatchObject({ budget_tokens: 1024 });
  expect(await thinkingFor(limit(client, 1024))).toBeUndefined();
  const unsigned = toolLoop(client, [{ id: "call_1", input: {}, text: "Mild" }]);
  expect(await thinkingFor({ ...unsigned, ...THINKING[client] })).toBeUndefined();
});

const SIGNING = FORMATS.flatMap((client) => FORMATS.slice(1).map((upstream) => [client, upstream]));

test.each(SIGNING)("a %s conversation stays with the %s credential that signed it", async (client, upstream) => {
  const channels = [];
  const { observers } = stack.server.gateway;
  observers.push(({ entry }) => channels.push(entry.channel));
  const model = `two-${upstream}/${MODELS[upstream]}`;
  const talk = CONVERSATIONS[client]({ url: () => stack.url, model, tools: [WEATHER] });
  let { calls } = await talk.ask("Weather?");
  while (calls.length) ({ calls } = await talk.answer(calls, () => "Mild"));
  observers.pop();
  expect(channels).toEqual([channels[0], channels[0], channels[0]]);
});
