import fc from "fast-check";
import { expect, test } from "vitest";
import { ask } from "../support/ask.ts";
import { MODELS } from "../support/gateway.ts";
import { PAIRS, usePairs } from "../support/pairs.ts";
import { CONVERSATIONS, WEATHER } from "../support/sdk-clients.ts";
import { promptOf } from "../support/upstream.ts";

const stack = usePairs();
const RUNS = { seed: 2027, numRuns: Number(process.env.RUNS ?? 6) };

const words = fc.string({ unit: fc.constantFrom(...'ab é\n"\\東🌦'), maxLength: 8 }).map((text) => `x${text}.`);
const block = fc.oneof(
  words.map((text) => ({ type: "reasoning", text })),
  fc.constant({ type: "redacted" }),
  words.map((text) => ({ type: "text", text })),
  words.map((city) => ({ type: "call", name: WEATHER.name, input: { city } })),
);
/** Reasoning always leads to something. */
const layout = fc
  .tuple(
    fc.array(block, { maxLength: 6 }),
    block.filter(({ type }) => type === "text" || type === "call"),
  )
  .map(([blocks, last]) => [...blocks, last]);

/** Gemini's parts mean the same however the text is divided, and a stream signs its text on an empty part. */
function joinedParts(parts) {
  const joined = [];
  for (const part of parts.filter(({ text }) => text !== "")) {
    const last = joined.at(-1);
    if ("text" in part && last && "text" in last && last.thought === part.thought) last.text += part.text;
    else joined.push("text" in part ? { text: part.text, thought: part.thought } : part);
  }
  return joined;
}

/** The assistant's turn as each provider produced it, and as it stands in the entries added to the next request. */
const TURNS = {
  chat({ choices: [{ message }] }, [sent]) {
    const essence = ({ content, reasoning_content, tool_calls }) => [
      content || "",
      reasoning_content || "",
      tool_calls?.map(({ id, function: called }) => [id, called.name, JSON.parse(called.arguments)]),
    ];
    return [essence(message), essence(sent)];
  },
  responses({ output }, added) {
    const essence = ({ type, content, summary, encrypted_content, call_id, name, phase, arguments: input }) => [
      type,
      content?.[0]?.text,
      summary,
      encrypted_content,
      call_id,
      name,
      phase,
      input && JSON.parse(input),
    ];
    return [output.map(essence), added.slice(0, output.length).map(essence)];
  },
  messages({ content }, [sent]) {
    const essence = ({ type, text, thinking, signature, data, id, input }) => [
      type,
      text,
      thinking,
      signature,
      data,
      id,
      input,
    ];
    return [content.map(essence), sent.content.map(essence)];
  },
  gemini({ candidates }, added) {
    const sent = added.filter(({ role }) => role === "model").flatMap(({ parts }) => parts);
    return [joinedParts(candidates[0].content.parts), joinedParts(sent)];
  },
};

test.each(PAIRS)(
  "from %s to %s, each request is the last one and then the provider's turn",
  async (client, upstream) => {
    const turns = fc.array(layout, { minLength: 2, maxLength: 2 });
    const property = fc.asyncProperty(turns, fc.boolean(), async (layouts, stream) => {
      stack.sim.reset();
      stack.sim.script([...layouts.map((blocks) => ({ blocks })), "Done."]);
      const talk = CONVERSATIONS[client]({ url: () => stack.url, model: MODELS[upstream], stream, tools: [WEATHER] });
      let calls = [];
      for (let step = 0; step <= layouts.length; step++) {
        ({ calls } = await (calls.length ? talk.answer(calls, () => "Mild") : talk.ask("Go on.")));
        stack.forgetReasoning();
      }
      const { requests } = stack.sim;
      expect(stack.sim.refusals()).toEqual([]);
      for (const [index, request] of requests.slice(1).entries()) {
        const [before, now] = [promptOf(requests[index]), promptOf(request)];
        expect(now.fixed).toEqual(before.fixed);
        expect(now.history.slice(0, before.history.length)).toEqual(before.history);
        const [produced, sent] = TURNS[upstream](requests[index].reply, now.history.slice(before.history.length));
        expect(sent).toEqual(produced);
        expect(request.replayed).toEqual(requests.slice(0, index + 1).flatMap(({ signatures }) => signatures));
      }
    });
    await fc.assert(property, RUNS);
  },
);

test.each(PAIRS)("from %s to %s, a folded stream equals the plain reply", async (client, upstream) => {
  const property = fc.asyncProperty(layout, async (blocks) => {
    const usage = { input: 9, cacheRead: 0, cacheWrite: 0, output: 7, reasoning: 2 };
    stack.sim.script(() => ({ blocks, usage }));
    const question = {
      url: stack.url,
      model: `${upstream === "responses" ? "responses-only" : upstream}/${MODELS[upstream]}`,
    };
    const plain = await ask(client, { ...question, stream: false });
    expect(plain.text).toBe(blocks.map((block) => (block.type === "text" ? block.text : "")).join(""));
    expect(await ask(client, { ...question, stream: true })).toEqual(plain);
  });
  await fc.assert(property, RUNS);
});
