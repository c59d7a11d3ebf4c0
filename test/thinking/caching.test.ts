import { describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { anthropic, CONVERSATIONS, openai, WEATHER } from "../support/sdk-clients.ts";
import { promptOf } from "../support/upstream.ts";

const CLAUDE = "claude-haiku-4-5";
const on = (provider, more = {}) => ({ channels: [{ provider }], ...more });
const stack = useGateway(() => ({
  models: {
    [CLAUDE]: on("messages"),
    ...Object.fromEntries(Object.entries(MODELS).map(([provider, model]) => [model, on(provider)])),
    "gpt-5.2": on("responses"),
    "claude-sonnet-5": on("messages", { auto_cache: false }),
  },
}));

const BOOK = "A long chapter of a long book. ".repeat(800);
const FIVE_MINUTES = { type: "ephemeral" };
const ONE_HOUR = { type: "ephemeral", ttl: "1h" };
const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const text = (words, cache_control?) => ({ type: "text", text: words, cache_control });
const tool = (cache_control?) => ({
  type: "function",
  function: { name: WEATHER.name, parameters: WEATHER.schema },
  cache_control,
});
const create = (body) => openai(stack.url).chat.completions.create({ model: CLAUDE, ...body });
const marksSent = () => stack.sim.requests.at(-1).raw.match(/cache_control/g)?.length ?? 0;

describe("cache_control on Chat", () => {
  test("reaches tools, system text, images and user text, with its lifetime and nothing added", async () => {
    await create({
      tools: [tool(ONE_HOUR)],
      messages: [
        { role: "system", content: [text("Be kind."), text(BOOK, ONE_HOUR)] },
        {
          role: "user",
          content: [
            { type: "image_url", image_url: { url: PIXEL }, cache_control: FIVE_MINUTES },
            text("This?", FIVE_MINUTES),
            text("Thanks"),
          ],
        },
      ],
    });
    const { tools, system, messages } = stack.sent;
    const marks = [...tools, ...system, ...messages[0].content].map((block) => block.cache_control);
    expect(marks).toEqual([ONE_HOUR, undefined, ONE_HOUR, FIVE_MINUTES, FIVE_MINUTES, undefined]);
    expect(marksSent()).toBe(4);
  });

  test("reaches assistant text, calls, results and the request as a whole", async () => {
    const call = {
      id: "call_1",
      type: "function",
      function: { name: WEATHER.name, arguments: "{}" },
      cache_control: FIVE_MINUTES,
    };
    await create({
      tools: [tool()],
      cache_control: FIVE_MINUTES,
      messages: [
        { role: "user", content: "Hi" },
        { role: "assistant", content: [text("Looking.", FIVE_MINUTES)], tool_calls: [call] },
        { role: "tool", tool_call_id: "call_1", content: "cold", cache_control: FIVE_MINUTES },
      ],
    });
    const blocks = stack.sent.messages.slice(1).flatMap(({ content }) => content);
    expect([...blocks, stack.sent].map((marked) => marked.cache_control)).toEqual(Array(4).fill(FIVE_MINUTES));
  });

  test.each([
    ["a fifth breakpoint", Array(5).fill(FIVE_MINUTES), /4 cache breakpoints/],
    ["an hour after five minutes", [FIVE_MINUTES, ONE_HOUR], /"1h" cannot follow/],
    ["another lifetime", [{ type: "ephemeral", ttl: "2h" }], /cache_control\.ttl/],
  ])("refuses %s before any provider is called", async (_name, marks, message) => {
    const messages = [{ role: "user", content: marks.map((mark) => text("Part", mark)) }];
    await expect(create({ messages })).rejects.toMatchObject({ status: 400, message: expect.stringMatching(message) });
    await expect(
      anthropic(stack.url).messages.create({ model: CLAUDE, max_tokens: 9, messages }),
    ).rejects.toMatchObject({ status: 400 });
    expect(stack.sim.requests).toEqual([]);
  });
});

describe("Chat's usage", () => {
  const usageOf = async (usage) => {
    stack.sim.script([{ blocks: [{ type: "text", text: "Hi" }], usage }]);
    return (await create({ messages: [{ role: "user", content: "Hi" }] })).usage;
  };

  test("splits Claude's cache writes by lifetime, and counts cached tokens as prompt tokens", async () => {
    const messages = [{ role: "user", content: [text(BOOK, ONE_HOUR), text(BOOK, FIVE_MINUTES), text("Well?")] }];
    const [first, second] = [(await create({ messages })).usage, (await create({ messages })).usage];
    const written = first.claude_cache_tokens_details;
    expect(written.cache_write_1_hour_input_tokens).toBeGreaterThan(6000);
    expect(written.cache_write_5_minutes_input_tokens + written.cache_write_1_hour_input_tokens).toBe(
      written.cache_creation_input_tokens,
    );
    expect(second.claude_cache_tokens_details).toEqual({
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: written.cache_creation_input_tokens,
      cache_write_5_minutes_input_tokens: 0,
      cache_write_1_hour_input_tokens: 0,
    });
    expect(second.prompt_tokens_details.cached_tokens).toBe(written.cache_creation_input_tokens);
    expect(second.prompt_tokens).toBe(first.prompt_tokens);
  });

  test("leaves cached tokens out of prompt_tokens only where the settings say so", async () => {
    const hit = { input: 22, cacheRead: 6266, output: 810 };
    expect(await usageOf(hit)).toMatchObject({ prompt_tokens: 6288, total_tokens: 7098 });
    const { settings } = stack.server.gateway;
    await stack.server.reload({ ...settings, chat_prompt_tokens: "uncached" });
    const usage = await usageOf(hit);
    await stack.server.reload(settings);
    expect(usage).toMatchObject({
      prompt_tokens: 22,
      completion_tokens: 810,
      total_tokens: 832,
      prompt_tokens_details: { cached_tokens: 6266 },
    });
  });
});

describe("automatic caching on Claude", () => {
  test.each(FORMATS)(
    "a 20-turn agent loop from a %s client reads nine tenths or more of its repeated input from cache",
    async (client) => {
      // Where the gateway places the marks, every fifth step makes more calls than Anthropic looks back over.
      const callsAt = (step) =>
        Array.from({ length: step % 5 || client === "messages" ? 2 : 12 }, (_, n) => ({
          type: "call",
          name: WEATHER.name,
          input: { city: `${step}.${n}` },
        }));
      stack.sim.script(({ step }) => ({ blocks: [{ type: "reasoning", text: `Step ${step}` }, ...callsAt(step)] }));
      // A Messages request passes through as it is, so that client asks for caching itself.
      const extra = client === "messages" ? { cache_control: FIVE_MINUTES } : undefined;
      const talk = CONVERSATIONS[client]({
        url: () => stack.url,
        model: MODELS.messages,
        system: BOOK,
        tools: [WEATHER],
        stream: true,
        extra,
      });
      let { calls } = await talk.ask("Go");
      for (let turn = 1; turn < 20; turn++)
        ({ calls } = await talk.answer(calls, ({ input }) => `${input.city} ${"mild ".repeat(100)}`));

      const usages = stack.sim.requests.map(({ usage }) => usage);
      const sum = (list, of) => list.reduce((total, usage) => total + of(usage), 0);
      const repeated = sum(usages.slice(0, -1), (usage) => usage.input + usage.cacheRead + usage.cacheWrite);
      expect(usages).toHaveLength(20);
      expect(sum(usages, (usage) => usage.cacheRead) / repeated).toBeGreaterThan(0.99);
    },
  );

  test("is left out of a single question, and of a model whose settings turn it off", async () => {
    const messages = [
      { role: "system", content: BOOK },
      { role: "user", content: "Hi" },
    ];
    await create({ messages });
    expect(marksSent()).toBe(0);
    await create({ messages, tools: [tool()], model: "claude-sonnet-5" });
    expect(marksSent()).toBe(0);
    await create({ messages, tools: [tool()] });
    expect(marksSent()).toBe(2);
  });

  test("never puts its five-minute mark before a client's mark for an hour", async () => {
    await create({
      tools: [tool()],
      messages: [
        { role: "system", content: BOOK },
        { role: "user", content: [text("Hi", ONE_HOUR)] },
      ],
    });
    expect(marksSent()).toBe(1);
  });
});

describe("cache hints between vendors", () => {
  const breakpoint = { prompt_cache_breakpoint: { mode: "explicit" } };

  test("OpenAI's breakpoints and long retention become Claude's marks, the last four of them", async () => {
    await create({
      prompt_cache_retention: "24h",
      messages: [{ role: "user", content: Array(6).fill({ ...text("Part"), ...breakpoint }) }],
    });
    expect(stack.sent.messages[0].content.map((block) => block.cache_control)).toEqual([
      undefined,
      undefined,
      ...Array(4).fill(ONE_HOUR),
    ]);
  });

  test("Claude's marks become breakpoints where OpenAI has them, and are reported where it has not", async () => {
    const request = (model) =>
      anthropic(stack.url)
        .messages.create({
          model,
          max_tokens: 99,
          cache_control: ONE_HOUR,
          system: [text(BOOK, ONE_HOUR)],
          messages: [{ role: "user", content: "Hi" }],
        })
        .withResponse();
    await request(MODELS.responses);
    expect(stack.sent).toMatchObject({
      prompt_cache_options: { ttl: "12h" },
      input: [{ role: "system", content: [breakpoint] }, { role: "user" }],
    });
    const { response } = await request("gpt-5.2");
    expect(stack.sent).toMatchObject({ prompt_cache_retention: "24h", instructions: BOOK });
    expect(response.headers.get("dragoman-adjusted")).toContain("cache_control");
  });
});

describe("the cached prefix stays the same", () => {
  test.each(["chat", "responses", "gemini"])("on %s when Claude Code's billing line changes", async (upstream) => {
    for (const suffix of ["a1", "b2"]) {
      const system = [
        text(`x-anthropic-billing-header: cc_version=2.1.${suffix};`),
        text("You are an agent.", FIVE_MINUTES),
      ];
      await anthropic(stack.url).messages.create({
        model: MODELS[upstream],
        max_tokens: 99,
        system,
        messages: [{ role: "user", content: "Hi" }],
      });
    }
    expect(stack.sim.requests[1].raw).toBe(stack.sim.requests[0].raw);
    expect(stack.sim.requests[0].raw).not.toContain("billing");
  });

  const reminders = { chat: "system", responses: "developer", messages: "system" };
  const routes = Object.keys(reminders).flatMap((client) =>
    [...Object.values(MODELS), CLAUDE].map((model) => [client, model]),
  );

  test.each(routes.filter(([client, model]) => client !== "messages" || model !== CLAUDE))(
    "when a %s client adds a system message to each turn for %s",
    async (client, model) => {
      const talk = CONVERSATIONS[client]({ url: () => stack.url, model, system: "Be brief.", tools: [WEATHER] });
      let { calls } = await talk.ask("Go");
      for (const step of [1, 2]) {
        ({ calls } = await talk.answer(calls, () => "cold", { role: reminders[client], content: `Reminder ${step}` }));
        if (calls.length === 0) break;
      }
      const [first, ...later] = stack.sim.requests.map(promptOf);
      expect(stack.sim.refusals()).toEqual([]);
      for (const [index, { fixed, history }] of later.entries()) {
        const before = (later[index - 1] ?? first).history;
        expect(fixed).toEqual(first.fixed);
        expect(history.slice(0, before.length)).toEqual(before);
        expect(JSON.stringify(history.at(-1))).toContain(`Reminder ${index + 1}`);
      }
    },
  );
});
