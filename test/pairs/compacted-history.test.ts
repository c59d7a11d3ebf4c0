import { expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";

const stack = useGateway();

const think = { type: "reasoning", text: "Hm." };
const lookUp = { blocks: [think, { type: "call", name: WEATHER.name, input: { city: "Oslo" } }] };
const result = () => "21 °C";

test.each(["messages", "gemini"])(
  "on %s pass-through an edit is refused once, and later reasoning is kept",
  async (format) => {
    const { sim } = stack;
    sim.script(() => lookUp);
    const talk = CONVERSATIONS[format]({ url: () => stack.url, model: MODELS[format], tools: [WEATHER] });
    let { calls } = await talk.ask("The first question.");
    talk.history[0] = JSON.parse(JSON.stringify(talk.history[0]).replace("The first question.", "A summary."));
    for (let step = 0; step < 3; step++) ({ calls } = await talk.answer(calls, result));

    expect(sim.requests.map(({ status }) => status)).toEqual([200, 400, 200, 200, 200]);
    const sinceEdit = sim.requests.slice(2, 4).flatMap(({ signatures }) => signatures);
    expect(sim.requests[4].replayed.slice(-2)).toEqual(sinceEdit);
  },
);

test.each(FORMATS)("DeepSeek takes a %s client's calls without their reasoning or tools", async (format) => {
  const options = { url: () => stack.url, reasoning: false };
  stack.sim.script([{ blocks: [lookUp.blocks[1]] }, "A summary."]);
  const earlier = CONVERSATIONS[format]({ ...options, model: "gpt-4o", tools: [WEATHER] });
  const { calls } = await earlier.ask("Weather?");
  const summarising = CONVERSATIONS[format]({ ...options, model: MODELS.chat, reasoning: true });
  summarising.history.push(...earlier.history);

  expect((await summarising.answer(calls, result)).text).toBe("A summary.");
  expect(stack.sent.messages[1]).toMatchObject({ role: "assistant", reasoning_content: "" });
});
