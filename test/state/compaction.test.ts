import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MODELS, PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import * as support from "./support.ts";

const { answersTo, clientOf, collect, expectNumbered, refusalOf, TOOLS, UPSTREAMS, user, watchModel } = support;
const stack = useGateway((url) => ({
  models: {
    ...Object.fromEntries(UPSTREAMS.map(([provider, model]) => [model, { channels: [{ provider }] }])),
    "open-model": { channels: [{ provider: "open" }], pricing: { input: 1, output: 1 } },
  },
  providers: {
    ...providersAt(url),
    open: { type: "openai-compatible", formats: ["openai_responses"], base_url: `${url}/v1`, api_key: PROVIDER_KEY },
  },
}));
const responses = () => clientOf(stack).responses;
const SUMMARISED = [...UPSTREAMS.filter(([format]) => format !== "responses"), ["compatible", "open-model"]];
const history = [
  { role: "developer", content: "Be kind." },
  user("Plan a trip."),
  { role: "assistant", content: "old-answer" },
];

describe.each([...UPSTREAMS, SUMMARISED.at(-1)])("on a %s upstream", (_format, model) => {
  test("a compaction is billed, and stands in for the history", async () => {
    const { key, id } = await stack.newKey();
    stack.sim.script(["the-summary"]);
    const compacted = await clientOf(stack, key).responses.compact({ model, input: history });
    expect(compacted).toMatchObject({ object: "response.compaction", id: expect.stringMatching(/^resp_dg/) });
    expect(compacted.output.at(-1).type).toBe("compaction");
    expect(compacted.usage.output_tokens).toBeGreaterThan(0);
    expect((await (await stack.fetch(`/admin/keys/${id}`)).json()).spent_usd).toBeGreaterThan(0);

    const { lastRead } = watchModel(stack.sim);
    await responses().create({ model, input: [...compacted.output, user("Go on")] });
    expect(lastRead()).toMatch(/Plan a trip.*the-summary.*Go on/);
    expect(lastRead()).not.toContain("old-answer");
  });

  test("a trigger in a tool loop gives exactly one compaction item", async () => {
    const first = await responses().create({ model, input: "Weather?", tools: TOOLS });
    stack.sim.script(["the-summary"]);
    const input = [...answersTo(first), { type: "compaction_trigger" }];
    const events = await collect(responses().stream({ model, input, tools: TOOLS, previous_response_id: first.id }));
    expectNumbered(events);
    const { response } = events.at(-1);
    expect(response.output.map(({ type }) => type)).toEqual(["compaction"]);
    expect(events.filter(({ type }) => type === "response.output_item.done")).toHaveLength(1);

    const { lastRead } = watchModel(stack.sim);
    await responses().create({ model, input: "Go on", previous_response_id: response.id });
    expect(lastRead()).toContain("the-summary");
    expect(stack.sim.refusals()).toEqual([]);
  });
});

describe.each(SUMMARISED)("on a %s upstream, which has no compaction of its own", (_format, model) => {
  const context_management = [{ type: "compaction", compact_threshold: 1000 }];

  test.each([true, false])("a history over the threshold is compacted first (stream: %s)", async (stream) => {
    const { lastRead } = watchModel(stack.sim, ({ question }) =>
      question.includes("summary now") ? "the-summary" : "Yes.",
    );
    const first = await responses().create({ model, context_management, input: "long-text ".repeat(1000) });
    expect(stack.sim.requests).toHaveLength(1);
    const request = { model, context_management, input: "Second question", previous_response_id: first.id };
    const second = await (stream ? responses().stream(request).finalResponse() : responses().create(request));
    expect([second.output[0].type, second.output_text]).toEqual(["compaction", "Yes."]);
    expect(stack.sent.context_management).toBeUndefined();
    await responses().create({ ...request, input: "Third", previous_response_id: second.id });
    expect(lastRead()).toMatch(/the-summary.*Second question.*Yes.*Third/);
    expect(lastRead()).not.toContain("long-text");
    expect(stack.sim.requests).toHaveLength(4);
  });
});

test.each([
  ["messages", MODELS.messages, "response.completed"],
  ["compatible", "open-model", "response.completed"],
  ["failing", MODELS.messages, "response.failed"],
])("a stream is kept alive while a %s upstream writes the summary", async (kind, model, ending) => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  stack.sim.script(() => {
    vi.advanceTimersByTime(15_000);
    return kind === "failing" ? { blocks: [{ type: "text", text: "The user" }], finish: "length" } : "Words.";
  });
  const input = [...history, user("long-text ".repeat(1000))];
  const context_management = [{ type: "compaction", compact_threshold: 1000 }];
  const reply = await stack.post("/v1/responses", { model, input, context_management, stream: true });
  const events = Array.from((await reply.text()).matchAll(/^data: (.+)/gm), ([, data]) => JSON.parse(data));
  expect(events.slice(0, 3).map(({ type }) => type)).toEqual(["response.created", "response.in_progress", "keepalive"]);
  expectNumbered(events.filter(({ type }) => type !== "keepalive"));
  expect(events.at(-1)).toMatchObject({ type: ending, response: { id: events[0].response.id } });
});

test("a native channel does its own compaction", async () => {
  const context_management = [{ type: "compaction", compact_threshold: 1000 }];
  await responses().create({ model: MODELS.responses, input: history, context_management });
  expect(stack.sent.context_management).toEqual(context_management);
  await responses().compact({ model: MODELS.responses, input: history });
  expect(stack.sim.requests[1].path).toBe("/v1/responses/compact");
});

test("a chain that its provider compacted can still move to another vendor", async () => {
  const input = [...history, { type: "compaction_trigger" }];
  const { id } = await responses().create({ model: MODELS.responses, input });
  const { lastRead } = watchModel(stack.sim);
  await responses().create({ model: MODELS.messages, input: "Go on", previous_response_id: id });
  expect(lastRead()).toMatch(/old-answer.*Go on/);
});

test.each(UPSTREAMS)("the first version of the gateway's item opens on a %s upstream", async (_format, model) => {
  const { lastRead } = watchModel(stack.sim);
  const item = { type: "compaction", encrypted_content: "ZGdjbXA6MTp7InN1bW1hcnkiOiJ0aGUtc3VtbWFyeSJ9" };
  await responses().create({ model, input: [...history, item, user("Go on")] });
  expect(lastRead()).toMatch(/Be kind.*Plan a trip.*the-summary.*Go on/);
  expect(lastRead()).not.toContain("old-answer");
  const damaged = { ...item, encrypted_content: item.encrypted_content.slice(0, 20) };
  expect((await refusalOf(responses().create({ model, input: [damaged] }))).message).toContain("damaged");
});

test("a summary that is cut short compacts nothing", async () => {
  stack.sim.script([{ blocks: [{ type: "text", text: "The user" }], finish: "length" }]);
  const error = await refusalOf(responses().compact({ model: MODELS.messages, input: history }));
  expect(error).toMatchObject({ status: 502, code: "compaction_failed" });
  expect((await refusalOf(responses().compact({ input: history }))).param).toBe("model");
});

test("a compaction can run in the background", async () => {
  const input = [...history, { type: "compaction_trigger" }];
  const events = await collect(responses().create({ model: MODELS.gemini, input, background: true, stream: true }));
  expectNumbered(events);
  const { id, output } = events.at(-1).response;
  expect(await responses().retrieve(id)).toMatchObject({ status: "completed", output });
  expect(await collect(responses().retrieve(id, { stream: true }))).toEqual(events);
});
