import { describe, expect, test } from "vitest";
import { CROSSINGS, LENIENT, PAIRS, requestOf, SAY, toolLoop, usePairs } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { pathOf } from "../support/stub.ts";
import { FEATURES } from "./features.ts";

const stack = usePairs();
const sentText = () => stack.sim.requests.at(-1).raw.toString();
const to = (upstream) => CROSSINGS.filter((pair) => pair[1] === upstream).map(([client]) => client);

test.each(Object.entries(FEATURES))("%s reaches every provider in its own spelling", async (_name, spelled) => {
  for (const [client, upstream] of PAIRS.filter((pair) => pair.every((format) => spelled[format]))) {
    const reply = await stack.send(client, LENIENT[upstream], spelled[client]);
    expect(reply, `${client} to ${upstream}`).toMatchObject({ status: 200, adjusted: null });
    expect(stack.sent, `${client} to ${upstream}`).toMatchObject(spelled[upstream]);
  }
});

describe("what the provider's format lacks", () => {
  test.each(["messages", "gemini"])("developer text becomes the system prompt on %s", async (upstream) => {
    for (const [client, members] of Object.entries(FEATURES["developer text"])) {
      await stack.send(client, LENIENT[upstream], members);
      expect(stack.sent).toMatchObject(FEATURES["system text"][upstream]);
    }
  });

  test.each(to("responses"))("a %s client's stop sequence cuts a reply from Responses", async (client) => {
    for (const stream of [false, true]) {
      stack.sim.script(["One, two. END Three."]);
      const reply = await stack.send(client, LENIENT.responses, FEATURES["stop sequences"][client], { stream });
      expect(reply).toMatchObject({ text: "One, two. ", finish: "stop" });
    }
  });

  test.each(to("messages"))("a %s client gets bare JSON from Claude, and is told how", async (client) => {
    stack.sim.script(['```json\n{"a":1}\n```']);
    const reply = await stack.send(client, LENIENT.messages, FEATURES["JSON output"][client], { stream: true });
    expect(reply).toMatchObject({ text: '{"a":1}', adjusted: expect.stringContaining("response_format") });
  });

  test("a choice among some of the tools offers Claude only those", async () => {
    const tools = SAY.gemini.tools(["a", "b", "c"].map((name) => ({ ...WEATHER, name })));
    const toolConfig = { functionCallingConfig: { mode: "ANY", allowedFunctionNames: ["a", "c"] } };
    await stack.send("gemini", LENIENT.messages, { tools, toolConfig });
    expect(stack.sent).toMatchObject({ tools: [{ name: "a" }, { name: "c" }], tool_choice: { type: "any" } });
    await stack.send("gemini", LENIENT.responses, { tools, toolConfig });
    expect(stack.sent.tool_choice).toMatchObject({ mode: "required", tools: [{ name: "a" }, { name: "c" }] });
  });
});

test.each(CROSSINGS.filter(([client]) => client === "messages" || client === "gemini"))(
  "a failed tool is still a failure from %s to %s",
  async (client, upstream) => {
    const members = toolLoop(client, [{ id: "call_1", input: {}, text: "No such city" }]);
    if (client === "messages") members.messages[2].content[0].is_error = true;
    else members.contents[2].parts[0].functionResponse.response = { error: "No such city" };
    await stack.send(client, LENIENT[upstream], members);
    const marks = { messages: '"is_error":true', gemini: '{"error":"No such city"}' };
    expect(sentText()).toContain(marks[upstream] ?? "Error: No such city");
  },
);

test.each(PAIRS)("long numbers and lone surrogates arrive unchanged from %s to %s", async (client, upstream) => {
  const numbers = "[12345678901234567890,0.1234567890123456789012,1e400]";
  const members = toolLoop(client, [{ id: "call_1", input: { n: 777 }, text: "half \ud83d" }]);
  const body = JSON.stringify(requestOf(client, LENIENT[upstream], members)).replace("777", numbers);
  await (await stack.post(pathOf(client, LENIENT[upstream]), body)).text();
  expect(sentText()).toContain(numbers);
  expect(sentText()).toContain("half \\ud83d");
});

describe("differences", () => {
  const HINTS = {
    chat: { logit_bias: { 1: 2 } },
    responses: { truncation: "auto" },
    messages: { inference_geo: "us" },
    gemini: { safetySettings: [{ category: "HARM_CATEGORY_HARASSMENT", threshold: "OFF" }] },
  };
  const OBSTACLES = {
    chat: { n: 2 },
    responses: { top_logprobs: 2 },
    messages: { mcp_servers: [{ type: "url", name: "a", url: "https://example.com" }] },
    gemini: { generationConfig: { candidateCount: 2 } },
  };

  test.each(CROSSINGS)("from %s to %s, a hint is named, or refused when strict", async (client, upstream) => {
    const [field] = Object.keys(HINTS[client]);
    for (const stream of [false, true]) {
      const reply = await stack.send(client, LENIENT[upstream], HINTS[client], { stream });
      expect(reply).toMatchObject({ status: 200, adjusted: `${field} (left out)` });
    }
    const strict = await stack.send(client, LENIENT[upstream], HINTS[client], {
      headers: { "dragoman-strict": "true" },
    });
    expect(strict).toMatchObject({ status: 400, error: expect.stringContaining(field) });
    expect(stack.sim.requests).toHaveLength(2);
  });

  test.each(CROSSINGS)("from %s to %s, what would change the answer is refused by name", async (client, upstream) => {
    const reply = await stack.send(client, LENIENT[upstream], OBSTACLES[client]);
    expect(reply).toMatchObject({ status: 400, error: expect.stringMatching(`^${Object.keys(OBSTACLES[client])}`) });
    expect(stack.sim.requests).toEqual([]);
  });
});
