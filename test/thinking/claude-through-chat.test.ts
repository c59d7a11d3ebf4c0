import { describe, expect, test } from "vitest";
import { useGateway } from "../support/gateway.ts";
import { openai, WEATHER } from "../support/sdk-clients.ts";

const stack = useGateway();
const BUDGET_MODEL = "claude-sonnet-4-5";
const hello = [{ role: "user", content: "Hello" }];
const tools = [{ type: "function", function: { name: WEATHER.name, parameters: WEATHER.schema } }];

const create = (body, options?) => openai(stack.url).chat.completions.create({ messages: hello, ...body }, options);

async function sentFor(body) {
  await create(body);
  const { max_tokens, thinking, output_config } = stack.sent;
  return { max_tokens, thinking, effort: output_config?.effort };
}

describe("on a model that takes a budget", () => {
  test.each([
    ["minimal", 20_000, 2000],
    ["low", 20_000, 4000],
    ["medium", 20_000, 10_000],
    ["high", 20_000, 16_000],
    ["xhigh", 20_000, 19_000],
    ["max", 20_000, 19_000],
    ["low", 2000, 1024],
    ["high", undefined, 51_200],
  ])("effort %s with a limit of %s is %s tokens", async (reasoning_effort, max_tokens, budget_tokens) => {
    const { thinking } = await sentFor({ model: BUDGET_MODEL, reasoning_effort, max_tokens });
    expect(thinking).toEqual({ type: "enabled", budget_tokens });
  });

  test("the switches count in their order of priority", async () => {
    const base = { model: `${BUDGET_MODEL}-think`, max_tokens: 20_000 };
    const budgetFor = async (switches) => (await sentFor({ ...base, ...switches })).thinking.budget_tokens;
    expect(await budgetFor({ reasoning_effort: "low", reasoning: { max_tokens: 3000, effort: "high" } })).toBe(4000);
    expect(await budgetFor({ reasoning: { max_tokens: 3000, effort: "high" } })).toBe(3000);
    expect(await budgetFor({ reasoning: { effort: "high" } })).toBe(16_000);
    expect(await budgetFor({})).toBe(10_240);
    expect((await sentFor({ ...base, reasoning_effort: "none" })).thinking).toEqual({ type: "disabled" });
  });

  test("-think without a limit has 4096 tokens, and all but one to think with", async () => {
    expect(await sentFor({ model: `${BUDGET_MODEL}-think` })).toEqual({
      max_tokens: 4096,
      thinking: { type: "enabled", budget_tokens: 4095 },
    });
  });

  test("a budget stays below the limit, and thinking is left out where none fits", async () => {
    const tight = await sentFor({ model: BUDGET_MODEL, max_tokens: 1500, reasoning: { max_tokens: 2000 } });
    expect(tight.thinking.budget_tokens).toBe(1499);
    const { response } = await create({
      model: BUDGET_MODEL,
      max_tokens: 1024,
      reasoning_effort: "high",
    }).withResponse();
    expect(stack.sent.thinking).toBeUndefined();
    expect(response.headers.get("dragoman-adjusted")).toContain("reasoning");
  });
});

test.each([
  ["claude-opus-4-6", { reasoning_effort: "minimal" }, { type: "adaptive" }, "low"],
  ["claude-opus-4-6", { reasoning_effort: "xhigh" }, { type: "adaptive" }, "max"],
  ["claude-sonnet-4-6-think", {}, { type: "adaptive" }, "medium"],
  ["claude-sonnet-4-6", { reasoning: { max_tokens: 2000 } }, { type: "enabled", budget_tokens: 2000 }, undefined],
  ["claude-opus-4-7", { reasoning_effort: "xhigh" }, { type: "adaptive", display: "summarized" }, "xhigh"],
  ["claude-sonnet-5", { reasoning: { max_tokens: 2000 } }, { type: "adaptive", display: "summarized" }, "low"],
  [
    "claude-sonnet-5",
    { reasoning: { max_tokens: 5000 }, max_tokens: 10_000 },
    { type: "adaptive", display: "summarized" },
    "medium",
  ],
  ["claude-sonnet-5", { reasoning: { effort: "high", display: "omitted" } }, { type: "adaptive" }, "high"],
  ["claude-sonnet-5", { reasoning_effort: "none" }, { type: "disabled" }, undefined],
  ["claude-opus-5-6", { reasoning_effort: "none" }, { type: "adaptive" }, "low"],
  ["claude-opus-5-6", {}, undefined, undefined],
])("%s with %j thinks as %j at effort %s", async (model, switches, thinking, effort) => {
  expect(await sentFor({ model, ...switches })).toMatchObject({ thinking, effort });
  expect(stack.sent.thinking).toEqual(thinking);
});

test("a reply without thinking has both reasoning fields, as null", async () => {
  const { choices } = await create({ model: BUDGET_MODEL });
  expect(choices[0].message).toMatchObject({ reasoning_content: null, reasoning_details: null });
});

describe.each([BUDGET_MODEL, "claude-sonnet-5", "claude-opus-5-6"])(
  "a tool loop on %s that echoes only three fields",
  (model) => {
    const call = (city) => ({ type: "call", name: WEATHER.name, input: { city } });
    const think = (text) => ({ type: "reasoning", text });
    const say = (text) => ({ type: "text", text });
    const tangled = [
      think("Önce hava."),
      { type: "redacted" },
      say("Bakıyorum. "),
      call("Boston"),
      think("Bir de Tokyo."),
      say("Bir an."),
      call("Tokyo"),
    ];

    async function plainTurn(body) {
      const { content, tool_calls, reasoning_details } = (await create(body)).choices[0].message;
      return { content, tool_calls, reasoning_details };
    }

    /** Joins every string of `reasoning_details` as it streams. */
    async function streamedTurn(body) {
      const turn = { content: "", tool_calls: [], reasoning_details: {} };
      for await (const { choices } of await create({ ...body, stream: true })) {
        const { content, tool_calls = [], reasoning_details = {} } = choices[0].delta;
        turn.content += content ?? "";
        for (const [name, piece] of Object.entries(reasoning_details)) {
          turn.reasoning_details[name] = name === "type" ? piece : (turn.reasoning_details[name] ?? "") + piece;
        }
        for (const { index, id, function: piece } of tool_calls) {
          turn.tool_calls[index] ??= { id, type: "function", function: { name: piece.name, arguments: "" } };
          turn.tool_calls[index].function.arguments += piece.arguments;
        }
      }
      return turn;
    }

    const asOpenRouterArray = async (body) => {
      const { reasoning_details: details, ...turn } = await plainTurn(body);
      return {
        ...turn,
        reasoning_details: [{ type: "reasoning.text", text: details.thinking, signature: details.signature }],
      };
    };

    test.each([
      ["plain", plainTurn],
      ["streamed", streamedTurn],
      ["as an array", asOpenRouterArray],
    ])("restores the turn exactly: %s", async (_name, takeTurn) => {
      stack.sim.script([{ blocks: tangled }, { blocks: [think("Yağmurlu."), say("Şemsiye al.")] }]);
      const body = { model, tools, reasoning: { max_tokens: 2000 } };
      const turn = await takeTurn(body);
      expect(turn.content).toBe("Bakıyorum. Bir an.");
      await stack.restart();
      const results = turn.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "45°F" }));
      const last = await takeTurn({ ...body, messages: [...hello, { role: "assistant", ...turn }, ...results] });
      expect(last.content).toBe("Şemsiye al.");

      const [first, second] = stack.sim.requests.filter(({ format }) => format === "messages");
      const produced = first.reply.content.map(({ caller: _caller, citations: _citations, ...block }) => block);
      expect(second.body.messages[1].content).toEqual(produced);
      expect(second.headers["anthropic-beta"]).toBe(
        model === BUDGET_MODEL ? "interleaved-thinking-2025-05-14" : undefined,
      );
    });
  },
);

test("thinking in a running tool loop keeps thinking on, and the client's betas are kept beside the gateway's", async () => {
  const { message } = (await create({ model: BUDGET_MODEL, tools, reasoning_effort: "low" })).choices[0];
  const results = message.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "ok" }));
  const headers = { "anthropic-beta": "context-1m-2025-08-07" };
  await create({ model: BUDGET_MODEL, tools, messages: [...hello, message, ...results] }, { headers });
  const { body, headers: sent } = stack.sim.requests.at(-1);
  expect(body.thinking.type).toBe("enabled");
  expect(sent["anthropic-beta"]).toBe("context-1m-2025-08-07,interleaved-thinking-2025-05-14");
});
