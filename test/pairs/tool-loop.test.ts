import { describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { MODELS, useGateway } from "../support/gateway.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";
import { promptOf } from "../support/upstream.ts";

const stack = useGateway();

const call = (city) => ({ type: "call", name: WEATHER.name, input: { city } });
const think = (text) => ({ type: "reasoning", text });
const STEPS = [
  [think("Zwei Städte: 先查东京。"), { type: "text", text: "Un instant… 🌦" }, call("東京"), call("Zürich")],
  [think("Ещё один город."), call("São Paulo")],
  [think("Yeterli."), { type: "text", text: "Très beau partout ☀️ 晴れ" }],
];

const pairs = FORMATS.flatMap((client) => FORMATS.map((upstream) => [client, upstream]));

describe.each([
  ["plain", false],
  ["streamed", true],
])("a %s three-step tool loop, with a restart after each step", (_name, stream) => {
  test.each(pairs)("%s client on a %s provider", async (client, upstream) => {
    const { sim } = stack;
    sim.script(({ step }) => ({ blocks: STEPS[step - 1] }));
    const talk = CONVERSATIONS[client]({
      url: () => stack.url,
      model: MODELS[upstream],
      stream,
      system: "Sé breve.",
      tools: [WEATHER],
    });
    const result = ({ input }) => `${input.city}: 21 °C`;

    const first = await talk.ask("天气怎么样？");
    expect(first).toMatchObject({ text: "Un instant… 🌦", reasoning: "Zwei Städte: 先查东京。" });
    expect(first.calls.map(({ input }) => input)).toEqual([{ city: "東京" }, { city: "Zürich" }]);
    await stack.restart();
    const second = await talk.answer(first.calls, result);
    expect(second).toMatchObject({
      reasoning: "Ещё один город.",
      calls: [{ name: WEATHER.name, input: { city: "São Paulo" } }],
    });
    await stack.restart();
    expect(await talk.answer(second.calls, result)).toEqual({
      text: "Très beau partout ☀️ 晴れ",
      reasoning: "Yeterli.",
      calls: [],
    });
    await stack.restart();
    await talk.ask("Danke. Und morgen?");

    const requests = sim.requests.filter(({ method }) => method === "POST");
    expect(sim.refusals()).toEqual([]);
    expect(requests.map(({ format }) => format)).toEqual([upstream, upstream, upstream, upstream]);
    expect(requests[2].raw.toString()).toContain("São Paulo: 21 °C");
    for (const [index, request] of requests.entries()) {
      const earlier = requests.slice(0, index);
      expect(request.replayed).toEqual(earlier.flatMap(({ signatures }) => signatures));
      if (index === 0) continue;
      const [before, now] = [promptOf(requests[index - 1]), promptOf(request)];
      expect(now.fixed).toEqual(before.fixed);
      expect(now.history.slice(0, before.history.length)).toEqual(before.history);
    }
    if (upstream === "chat") expect(requests[1].body.messages[2].reasoning_content).toBe("Zwei Städte: 先查东京。");
    else expect(requests[3].replayed).toHaveLength(3);
  });
});
