import { describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";

const stack = useGateway();
const generations = () => stack.sim.requests.filter(({ method }) => method === "POST");
const lastAdjustments = async () => {
  const { data } = await (await stack.fetch("/admin/requests?limit=1")).json();
  return data[0].adjustments;
};

/** Calls a tool when asked about the weather, and otherwise answers. It always reasons first. */
function script({ question, step }) {
  const action =
    step === 1 && question.includes("weather")
      ? { type: "call", name: WEATHER.name, input: { city: "Oslo" } }
      : { type: "text", text: `On ${question}` };
  return { blocks: [{ type: "reasoning", text: `Step ${step} of ${question}` }, action] };
}

function start(client, model, options = {}) {
  stack.sim.script(script);
  return CONVERSATIONS[client]({ url: () => stack.url, model, tools: [WEATHER], stream: true, ...options });
}

/** Removes what a client that knows only the standard fields would not keep. */
function dropReasoning(history, from = 0, to = history.length) {
  const isThought = (item) => item.type === "reasoning" || item.type === "thinking" || item.thought;
  const strip = (name, value) => {
    if (["reasoning_details", "reasoning_content", "thoughtSignature"].includes(name)) return undefined;
    return Array.isArray(value) ? value.filter((item) => !isThought(item)) : value;
  };
  const kept = JSON.parse(JSON.stringify(history.slice(from, to)), strip).filter(({ parts }) => parts?.length !== 0);
  history.splice(from, to - from, ...kept);
}

const translatedPairs = FORMATS.flatMap((client) =>
  FORMATS.filter((upstream) => upstream !== client || client === "chat").map((upstream) => [client, upstream]),
);

describe.each(translatedPairs)("a %s client that drops reasoning, on a %s provider", (client, upstream) => {
  test("keeps it anyway", async () => {
    const talk = start(client, MODELS[upstream]);
    const { calls } = await talk.ask("the weather");
    dropReasoning(talk.history);
    await talk.answer(calls, () => "cold");
    const [first, second] = generations();
    expect(second.replayed).toEqual(first.signatures);
    expect(second.raw).toContain("Step 1 of the weather");
  });

  test("gets the provider's fallback once the gateway has forgotten it", async () => {
    const talk = start(client, MODELS[upstream]);
    const { calls } = await talk.ask("the weather");
    dropReasoning(talk.history);
    await stack.restart();
    expect((await talk.answer(calls, () => "cold")).text).toBe("On the weather");
    expect(stack.sim.refusals()).toEqual([]);
  });
});

test("remembered reasoning is not given to another key", async () => {
  const talk = start("chat", MODELS.messages);
  const { calls } = await talk.ask("the weather");
  dropReasoning(talk.history);
  const other = start("chat", MODELS.messages, { key: (await stack.newKey()).key });
  other.history.push(...talk.history);
  await other.answer(calls, () => "cold");
  expect(generations()[1].replayed).toEqual([]);
});

test("a budget model that has lost its loop's thinking goes on without, and the reply says so", async () => {
  const talk = start("chat", "claude-haiku-4-5");
  const { calls } = await talk.ask("the weather");
  dropReasoning(talk.history);
  await stack.restart();
  await talk.answer(calls, () => "cold");
  expect(stack.sent.thinking).toBeUndefined();
  expect(await lastAdjustments()).toMatchObject([{ field: "reasoning" }]);
});

describe.each(FORMATS.flatMap((client) => ["messages", "gemini"].map((upstream) => [client, upstream])))(
  "a %s client on a prefix-bound %s model",
  (client, upstream) => {
    async function toolTurnThenTextTurn() {
      const talk = start(client, MODELS[upstream]);
      const { calls } = await talk.ask("the weather");
      await talk.answer(calls, () => "cold");
      const textTurnStart = talk.history.length;
      await talk.ask("a greeting");
      return { talk, textTurn: [textTurnStart, talk.history.length] };
    }

    test("needs no recovery for a tool turn, a text turn and a tool turn across a restart", async () => {
      const { talk } = await toolTurnThenTextTurn();
      await stack.restart();
      await talk.answer((await talk.ask("more weather")).calls, () => "warm");
      expect(generations().at(-1).replayed).toHaveLength(4);
      expect(stack.sim.refusals()).toEqual([]);
      expect(await lastAdjustments()).toEqual([]);
    });

    test("is recovered, and told, after editing its history", async () => {
      const { talk } = await toolTurnThenTextTurn();
      talk.history[0] = JSON.parse(JSON.stringify(talk.history[0]).replace("the weather", "that weather"));
      await stack.restart();
      const { text } = await talk.answer((await talk.ask("more weather")).calls, () => "warm");
      expect(text).toBe("On more weather");
      // A client of the model's own format sends bare signatures, so the provider has to tell of the edit once.
      expect(stack.sim.refusals()).toHaveLength(client === upstream ? 1 : 0);
      expect(await lastAdjustments()).toMatchObject([{ kind: "recovery", field: "reasoning" }]);
    });

    test("goes on after losing the reasoning of a turn in the middle", async () => {
      const { talk, textTurn } = await toolTurnThenTextTurn();
      const { calls } = await talk.ask("more weather");
      dropReasoning(talk.history, ...textTurn);
      await stack.restart();
      expect((await talk.answer(calls, () => "warm")).text).toBe("On more weather");
      if (client !== upstream) expect(stack.sim.refusals()).toEqual([]);
    });
  },
);

test.each(
  FORMATS.flatMap((client) =>
    [...Object.values(MODELS), "claude-haiku-4-5", "gemini-2.5-flash-lite", "gpt-5.4"].map((model) => [client, model]),
  ),
)("-think makes a %s request to %s reason", async (client, model) => {
  await start(client, `${model}-think`, { reasoning: false, tools: undefined }).ask("a greeting");
  const { thinking, reasoning, reasoning_effort, generationConfig } = stack.sent;
  expect(thinking ?? reasoning ?? reasoning_effort ?? generationConfig.thinkingConfig).toBeTruthy();
  expect(generations()[0].usage.reasoning).toBeGreaterThan(0);
});
