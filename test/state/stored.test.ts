import { describe, expect, test, vi } from "vitest";
import { MODELS, providersAt, useGateway } from "../support/gateway.ts";
import { promptOf } from "../support/upstream.ts";
import * as support from "./support.ts";

const { answersTo, clientOf, collect, expectNumbered, refusalOf, rowsOf, TOOLS, UPSTREAMS, user, watchModel } = support;
const stack = useGateway();
const responses = () => clientOf(stack).responses;

describe.each(UPSTREAMS)("on a %s upstream", (format, model) => {
  test("a response has every required key, and is retrieved as it was created, at no charge", async () => {
    const { key, id } = await stack.newKey();
    const own = clientOf(stack, key).responses;
    const created = await own.create({ model, input: "Hi", tools: TOOLS, instructions: "Be brief. ".repeat(30) });
    const spent = async () => (await (await stack.fetch(`/admin/keys/${id}`)).json()).spent_usd;
    const charged = await spent();
    expect(Object.keys(created)).toEqual(expect.arrayContaining(support.REQUIRED_KEYS));
    expect(created).toMatchObject({ status: "completed", store: true, id: expect.stringMatching(/^resp_dg/) });
    expect(await own.retrieve(created.id)).toEqual(created);
    expect(charged).toBeGreaterThan(0);
    expect(await spent()).toBe(charged);
  });

  test("a stream has one id, and can be continued as soon as it ends", async () => {
    const { lastRead } = watchModel(stack.sim);
    const events = await collect(responses().stream({ model, input: "My name is Ada." }));
    expectNumbered(events);
    const ids = new Set(events.flatMap(({ response }) => response?.id ?? []));
    expect(ids.size).toBe(1);
    const [previous_response_id] = ids;
    const next = await responses().create({ model, input: "Who am I?", previous_response_id });
    expect(next.previous_response_id).toBe(previous_response_id);
    expect(lastRead()).toContain("You said: “My name is Ada.”");
  });

  test("a tool loop runs on new input alone, and keeps its signed reasoning", async () => {
    let response = await responses().create({ model, input: "Weather?", tools: TOOLS });
    for (let turn = 0; turn < 2; turn++) {
      const input = answersTo(response);
      response = await responses().create({ model, tools: TOOLS, input, previous_response_id: response.id });
    }
    expect(response.output_text).toContain("The tools said");
    expect(stack.sim.refusals()).toEqual([]);
    if (format === "responses") return;
    const [, before, after] = stack.sim.requests.map(promptOf);
    expect(after.history.slice(0, before.history.length)).toEqual(before.history);
  });

  test("any earlier turn can be forked, and instructions are not inherited", async () => {
    const { lastRead } = watchModel(stack.sim);
    const root = await responses().create({ model, input: "root", instructions: "Speak French." });
    await responses().create({ model, input: "left", previous_response_id: root.id });
    const fork = await responses().create({ model, input: "right", previous_response_id: root.id });
    expect(lastRead()).toMatch(/root.*right/);
    expect(lastRead()).not.toMatch(/left|French/);
    expect(fork.instructions).toBeNull();
  });

  test("a continuation that names no tools resends its parent's, ruled out", async () => {
    const { views } = watchModel(stack.sim);
    const first = await responses().create({ model, input: "Weather?", tools: TOOLS });
    const second = await responses().create({ model, input: answersTo(first), previous_response_id: first.id });
    await responses().create({ model, input: "Thanks", previous_response_id: second.id });
    expect(second).toMatchObject({ tools: [], tool_choice: "auto" });
    for (const view of views.slice(1)) expect(view).toMatchObject({ tools: views[0].tools, toolChoice: "none" });
  });

  test("an unanswered call or an orphan output is refused by its id", async () => {
    const first = await responses().create({ model, input: "Weather?", tools: TOOLS });
    const [answered, open] = answersTo(first);
    const orphan = { ...answered, call_id: "call_nobody" };
    for (const [request, id] of [
      [{ previous_response_id: first.id, input: [answered] }, open.call_id],
      [{ previous_response_id: first.id, input: [answered, open, orphan] }, orphan.call_id],
      [{ input: [user("Hi"), orphan] }, orphan.call_id],
    ]) {
      const error = await refusalOf(responses().create({ model, tools: TOOLS, ...request }));
      expect(error).toMatchObject({ status: 400, param: "input", message: expect.stringContaining(id) });
    }
    expect(stack.sim.requests).toHaveLength(1);
  });

  test("references stand for stored items", async () => {
    const first = await responses().create({ model, input: "Weather?", tools: TOOLS });
    const [question] = (await responses().inputItems.list(first.id)).data;
    const references = first.output.map(({ id }) => ({ type: "item_reference", id }));
    await responses().create({ model, tools: TOOLS, input: [{ id: question.id }, ...references, ...answersTo(first)] });
    expect(stack.sim.refusals()).toEqual([]);
    expect(JSON.stringify(stack.sent)).toContain("Weather?");
    expect(JSON.stringify(stack.sent)).not.toContain("item_reference");
  });

  test("an input item can be referred to by the id that its client gave it, until it is deleted", async () => {
    const item = { id: `msg_own_${model}`, type: "message", role: "user", content: "own-words" };
    const first = await responses().create({ model, input: [item] });
    const refer = () => responses().create({ model, input: [{ type: "item_reference", id: item.id }], store: false });
    await refer();
    expect(JSON.stringify(stack.sent)).toContain("own-words");
    await responses().delete(first.id);
    expect((await refusalOf(refer())).status).toBe(404);
    expect((await rowsOf(stack.server, "response_items")).map(({ id }) => id)).not.toContain(item.id);
  });

  test("store: false keeps nothing", async () => {
    const before = await rowsOf(stack.server, "responses");
    const { id, store } = await responses().create({ model, input: "Hi", store: false });
    expect([id.slice(0, 7), store]).toEqual(["resp_dg", false]);
    expect(await rowsOf(stack.server, "responses")).toHaveLength(before.length);
    expect(await refusalOf(responses().create({ model, input: "Hi", previous_response_id: id }))).toMatchObject({
      status: 400,
      code: "previous_response_not_found",
      param: "previous_response_id",
    });
  });

  test("a response that is cut short or fails is stored as such", async () => {
    stack.sim.script([{ blocks: [{ type: "text", text: "Once upon" }], finish: "length" }]);
    const short = await responses().create({ model, input: "A story" });
    expect((await responses().retrieve(short.id)).status).toBe("incomplete");
    stack.sim.inject({ type: "cut", at: "end" });
    const text = await (await stack.post("/v1/responses", { model, input: "Hi", stream: true })).text();
    const events = [...text.matchAll(/^data: (.*)/gm)].map(([, data]) => JSON.parse(data));
    expectNumbered(events);
    expect(events.at(-1).type).toBe("response.failed");
    expect(await responses().retrieve(events[0].response.id)).toMatchObject(events.at(-1).response);
  });

  test("input tokens count the history", async () => {
    const first = await responses().create({ model, input: "word ".repeat(500) });
    const alone = await responses().inputTokens.count({ model, input: "More" });
    const after = await responses().inputTokens.count({ model, input: "More", previous_response_id: first.id });
    expect(after.object).toBe("response.input_tokens");
    expect(after.input_tokens).toBeGreaterThan(alone.input_tokens + 400);
  });
});

test("a chain crosses every vendor in the middle of tool calls", async () => {
  const { lastRead } = watchModel(stack.sim);
  const models = Object.values(MODELS);
  let response = await responses().create({ model: MODELS.responses, input: "question 0", tools: TOOLS });
  for (const [turn, model] of [...models.toReversed(), ...models, MODELS.responses, MODELS.responses].entries()) {
    const answers = answersTo(response);
    const input = answers.length ? answers : `question ${turn}`;
    response = await responses().create({ model, input, tools: TOOLS, previous_response_id: response.id });
    expect(lastRead()).toContain("question 0");
  }
  expect(stack.sim.refusals()).toEqual([]);
});

describe("on a native channel", () => {
  const model = MODELS.responses;

  test("a request that names no state keeps its bytes, and its hosted tools", async () => {
    const text = `{ "model": "${model}",  "input": "caf\\u00e9", "tools": [{"type": "web_search"}] }`;
    const { output } = await (await stack.post("/v1/responses", text)).json();
    expect(String(stack.sim.requests[0].raw)).toBe(text);
    expect(output.map(({ type }) => type)).toContain("web_search_call");
  });

  test("the provider gets its own id and only the new input, or all of it once it has forgotten", async () => {
    const first = await responses().create({ model, input: "Weather?", tools: TOOLS });
    const request = { model, tools: TOOLS, input: answersTo(first), previous_response_id: first.id };
    await responses().create(request);
    expect(stack.sent.input).toEqual(request.input);
    expect(stack.sent.previous_response_id).toMatch(/^resp_(?!dg)/);
    stack.sim.forget();
    expect((await responses().create(request)).status).toBe("completed");
    expect(stack.sent.previous_response_id).toBeUndefined();
    expect(stack.sent.input.slice(1)).toEqual([...first.output, ...request.input]);
  });
});

describe("with two native channels", () => {
  const model = MODELS.responses;
  const pair = useGateway((url) => ({
    providers: { one: providersAt(url).responses, two: providersAt(url).responses },
    models: { [model]: { channels: [{ provider: "one" }, { provider: "two" }] } },
  }));

  test("the second gets the whole history when the first is down", async () => {
    const { responses } = clientOf(pair);
    const first = await responses.create({ model, input: "first" });
    pair.sim.inject({ type: "status", status: 503 });
    await responses.create({ model, input: "second", previous_response_id: first.id });
    const [, down, replay] = pair.sim.requests.map(({ body }) => body);
    expect([down.input.length, replay.input.length]).toEqual([1, first.output.length + 2]);
    expect(replay.previous_response_id).toBeUndefined();
  });
});

test("a stream whose client leaves is stored as cancelled", async () => {
  stack.sim.inject({ type: "stall" });
  let left: string;
  for await (const { response } of await responses().create({ model: MODELS.chat, input: "Hi", stream: true })) {
    left = response.id;
    break;
  }
  await vi.waitFor(async () => expect((await responses().retrieve(left)).status).toBe("cancelled"), 5000);
});

test("input items come in pages, newest first", async () => {
  const input = Array.from({ length: 25 }, (_, index) => user(`line ${index}`));
  const { id } = await responses().create({ model: MODELS.chat, input });
  const page = await responses().inputItems.list(id);
  expect([page.data.length, page.has_more]).toEqual([20, true]);
  expect(page.data[0]).toMatchObject({ type: "message", content: [{ type: "input_text", text: "line 24" }] });
  const all = await collect(responses().inputItems.list(id, { order: "asc", limit: 7 }));
  expect(all.map(({ content }) => content[0].text)).toEqual(input.map(({ content }) => content));
  expect(await refusalOf(responses().inputItems.list(id, { limit: 101 }))).toMatchObject({ status: 400 });
});

test("a bad item is named by its place in the request, not in the history", async () => {
  const { id } = await responses().create({ model: MODELS.chat, input: "Hi" });
  const request = { model: MODELS.chat, previous_response_id: id, input: [{ role: "nobody", content: "x" }] };
  expect((await refusalOf(responses().create(request))).param).toBe("input[0].role");
});

test("a chain holds each turn, and each set of tools and instructions, once", async () => {
  const tools = [{ ...TOOLS[0], description: "tool-marker ".repeat(100) }];
  const created = [];
  for (let turn = 0; turn < 12; turn++) {
    const instructions = `agent-${turn % 2} `.repeat(100);
    const previous_response_id = created.at(-1)?.id;
    stack.sim.script(["Fine."]);
    created.push(
      await responses().create({
        model: MODELS.messages,
        input: `turn-${turn}.`,
        tools,
        instructions,
        previous_response_id,
      }),
    );
  }
  const rows = (await rowsOf(stack.server, "responses")).map((row) => JSON.stringify(row));
  for (const marker of ["turn-0.", "tool-marker", "agent-0", "agent-1"])
    expect(rows.filter((row) => row.includes(marker))).toHaveLength(1);
  expect(await responses().retrieve(created[11].id)).toEqual(created[11]);
});
