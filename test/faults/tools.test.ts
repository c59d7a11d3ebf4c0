import { expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { FEATURES } from "../pairs/features.ts";
import { MODELS } from "../support/gateway.ts";
import { CROSSINGS, LENIENT, PNG, SAY, toolLoop, usePairs } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";

const stack = usePairs();
const sentText = () => stack.sim.requests.at(-1).raw.toString();
const from = (...clients) => CROSSINGS.filter(([client]) => clients.includes(client));
const result = (id, text = "Mild") => ({ id, input: {}, text });

async function accepted(client, upstream, members, stream = false) {
  const reply = await stack.send(client, LENIENT[upstream], members, { stream });
  expect(stack.sim.refusals()).toEqual([]);
  expect(reply.error).toBeUndefined();
  return reply;
}

test.each(CROSSINGS)("results sent apart and out of order follow their calls, %s to %s", async (client, upstream) => {
  const [say, calls] = [SAY[client], [result("call_1", "One"), result("call_2", "Two")]];
  const history = [say.user("Hello"), ...say.calls(calls), ...say.results([calls[1]]), ...say.results([calls[0]])];
  await accepted(client, upstream, { ...say.history(history), tools: say.tools([WEATHER]) });
  expect(stack.sent).toMatchObject(toolLoop(upstream, calls));
});

test.each(CROSSINGS)("odd call ids are mapped alike each time and kept apart, %s to %s", async (client, upstream) => {
  const ids = ["a:b", "a.b", `${"x".repeat(70)}1`, `${"x".repeat(70)}2`];
  const members = toolLoop(
    client,
    ids.map((id) => result(id)),
  );
  await accepted(client, upstream, members);
  await accepted(client, upstream, members);
  const [first, second] = stack.sim.requests.map(({ raw }) => raw.toString());
  expect(second).toBe(first);
  const sent = [...first.matchAll(/"(?:id|call_id|tool_call_id|tool_use_id)":"(.*?)"/g)].map(([, id]) => id);
  expect(sent.slice(4)).toEqual([...new Set(sent)]);
});

test.each(CROSSINGS)("a tool's schema arrives as written and not strict, %s to %s", async (client, upstream) => {
  const pair = { type: "array", prefixItems: [{ type: "number" }, { const: "x" }], uniqueItems: true };
  const schema = { type: "object", properties: { pair, note: { type: ["string", "null"] } }, required: ["pair"] };
  await accepted(client, upstream, { tools: SAY[client].tools([{ ...WEATHER, schema }]) });
  expect(stack.sent.tools).toMatchObject(SAY[upstream].tools([{ ...WEATHER, schema }]));
  if (upstream === "responses") expect(stack.sent.tools[0].strict).toBe(false);
});

test.each(from("gemini"))(
  "%s's OpenAPI schemas, and none at all, become object schemas on %s",
  async (client, upstream) => {
    const parameters = {
      type: "OBJECT",
      properties: { a: { type: "ARRAY", items: { type: "STRING", nullable: true }, minItems: "1" } },
    };
    await accepted(client, upstream, {
      tools: [{ function_declarations: [{ name: "f", parameters }, { name: "g" }] }],
    });
    expect(sentText()).toContain('{"a":{"type":"array","items":{"type":["string","null"]},"minItems":1}}');
  },
);

test.each(from("responses"))(
  "%s gets freeform and namespaced calls back as declared, from %s",
  async (client, upstream) => {
    const inner = { type: "function", name: "find", parameters: WEATHER.schema };
    const tools = [
      { type: "custom", name: "apply_patch" },
      { ...inner, name: "mcp__find" },
      { type: "namespace", name: "mcp", description: "", tools: [inner] },
    ];
    const patch = '*** Begin Patch\n+"é"\n';
    for (const stream of [false, true]) {
      stack.sim.script(({ step, tools: offered }) => ({
        blocks: offered.map(({ name }, index) => ({ type: "call", name, input: index ? { step } : { input: patch } })),
      }));
      const last = (await accepted(client, upstream, { tools }, stream)).payloads.at(-1);
      const calls = (last.response ?? last).output.filter(({ call_id }) => call_id);
      expect(calls.map(({ type, namespace, name, input }) => [type, namespace, name, input])).toEqual([
        ["custom_tool_call", undefined, "apply_patch", patch],
        ["function_call", undefined, "mcp__find", undefined],
        ["function_call", "mcp", "find", undefined],
      ]);
      const outputs = calls.map(({ type, call_id }) => ({ type: `${type}_output`, call_id, output: "Done" }));
      await accepted(client, upstream, { tools, input: [SAY.responses.user("Hello"), ...calls, ...outputs] });
      expect(sentText().replaceAll("\\", "")).toContain('{"input":"*** Begin Patch');
    }
  },
);

test.each(CROSSINGS)("an image in a tool's result stays an image, %s to %s", async (client, upstream) => {
  const imageIn = (format) => Object.values(FEATURES["an inline image"][format])[0][0];
  const image = (format) => (imageIn(format).content ?? imageIn(format).parts)[1];
  const members = toolLoop(client, [result("call_1", client === "gemini" ? "" : [image(client)]), result("call_2")]);
  if (client === "gemini") members.contents[2].parts[0].functionResponse.parts = [image(client)];
  await accepted(client, upstream, members);
  const withoutDetail = (json) => json.replace(',"detail":"auto"', "");
  expect(withoutDetail(sentText())).toContain(withoutDetail(JSON.stringify(image(upstream))));
  expect(sentText().split(PNG)).toHaveLength(2);
});

test.each(CROSSINGS)(
  "blank text beside a call, or as the system prompt, is not refused, %s to %s",
  async (client, upstream) => {
    const blankSystem = JSON.parse(JSON.stringify(FEATURES["system text"][client]).replace("Be brief.", " "));
    await accepted(client, upstream, blankSystem);
    for (const remark of ["", "\n\n"]) await accepted(client, upstream, toolLoop(client, [result("call_1")], remark));
  },
);

test("blank text that another model wrote for a Messages client does not reach Claude", async () => {
  await accepted("messages", "messages", toolLoop("messages", [result("call_1")], "\n\n"));
  expect(stack.sent.messages[1].content).toMatchObject([{ type: "tool_use" }]);
});

test.each(CROSSINGS)("a real call is not taken for the JSON answer, %s to %s", async (client, upstream) => {
  stack.sim.script([{ blocks: [{ type: "call", name: WEATHER.name, input: { city: "Oslo" } }] }]);
  const members = { ...FEATURES["an output schema"][client], tools: SAY[client].tools([WEATHER]) };
  expect(await accepted(client, upstream, members)).toMatchObject({ text: "", calls: [{ name: WEATHER.name }] });
});

test.each(FORMATS)("DeepSeek takes a %s history with calls and no tools", async (client) => {
  const reply = await stack.send(client, MODELS.chat, { ...toolLoop(client, [result("call_1")]), tools: undefined });
  expect(reply.status).toBe(200);
});
