import { describe, expect, test } from "vitest";
import { assistant, claude, gemini, modelParts, responses, user, userParts } from "./requests.ts";
import { useSimulator } from "./support.ts";

const sim = useSimulator();
const lastRule = () => sim.requests.at(-1).rule;

describe("Claude's thinking", () => {
  const model = "claude-opus-5-6";
  const thinking = { type: "adaptive", display: "summarized" };
  const ask = (messages, fields, headers) => sim.post(...claude({ model, thinking, messages, ...fields }, headers));
  const withoutThinking = (messages, ...indexes) =>
    messages.map((message, at) => (indexes.includes(at) ? assistant(message.content.slice(1)) : message));

  async function threeTurns() {
    const messages = [user("One")];
    for (const next of ["Two", "Three", "Four"]) messages.push(assistant((await ask(messages)).content), user(next));
    return messages;
  }

  test("may lose its oldest or newest blocks, but not one in the middle", async () => {
    const messages = await threeTurns();
    for (const left of [[], [1], [5], [1, 3, 5]]) await ask(withoutThinking(messages, ...left));
    expect(sim.refusals()).toEqual([]);
    await ask(withoutThinking(messages, 3));
    expect(sim.refusals()).toEqual([
      expect.stringMatching(/^messages.5.content.0: .* bound to a different conversation/),
    ]);
  });

  test("is bound to the prefix, though not to cache markers", async () => {
    const messages = await threeTurns();
    await ask(messages.with(0, user([{ text: "One", type: "text", cache_control: { type: "ephemeral" } }])));
    expect(lastRule()).toBeUndefined();
    await ask(messages, { system: "New" });
    expect(lastRule()).toBe("thinking follows the prefix it was made for");
  });

  test("is dropped after an edit when the request allows it", async () => {
    const edited = (await threeTurns()).with(2, user("Edited"));
    const dropping = { thinking: { ...thinking, block_binding: { prefix_mismatch_behavior: "drop_block" } } };
    const reply = await ask(edited, dropping, { "anthropic-beta": "thinking-binding-controls-2026-08-01" });
    expect(reply.input_transformations).toEqual(
      [3, 5].map((at) => ({
        type: "thinking_dropped",
        path: `messages.${at}.content.0`,
        reason: "prefix_binding_mismatch",
      })),
    );
  });

  test("never fails on another model", async () => {
    await ask(await threeTurns(), { model: "claude-sonnet-5", system: "New" });
    expect(sim.refusals()).toEqual([]);
  });

  test("cannot be edited, reordered or partly removed in the latest turn", async () => {
    sim.script([{ blocks: [{ type: "reasoning", text: "a" }, { type: "redacted" }, { type: "text", text: "b" }] }]);
    const [first, second, text] = (await ask([user("Hi")])).content;
    for (const thoughts of [[{ ...first, thinking: "x" }, second], [second, first], [first]]) {
      await ask([user("Hi"), assistant([...thoughts, text]), user("More")]);
      expect(lastRule()).toBe("the latest turn's thinking is untouched");
    }
  });

  test("is withheld by default on newer models", async () => {
    const { content } = await sim.post(...claude({ model }));
    expect(content[0]).toEqual({ type: "thinking", thinking: "", signature: sim.requests[0].signatures[0] });
  });
});

test("Gemini 4 binds a signature to the prefix, unless told to drop it", async () => {
  const model = "gemini-4-neon";
  const { candidates } = await sim.post(...gemini({ model }));
  const contents = [userParts({ text: "Edited" }), candidates[0].content, userParts({ text: "More" })];
  await sim.post(...gemini({ model, contents }));
  expect(lastRule()).toBe("a signature follows the prefix it was made for");
  await sim.post(
    ...gemini({ model, contents, generationConfig: { thinkingConfig: { prefixMismatchBehavior: "DROP" } } }),
  );
  expect(lastRule()).toBeUndefined();
});

test("Gemini streams a text's signature in a last, empty part", async () => {
  const chunks = await sim.post(...gemini({ method: "streamGenerateContent" }));
  expect(chunks.at(-1).candidates[0].content.parts).toEqual([
    { text: "", thoughtSignature: sim.requests[0].signatures[0] },
  ]);
});

test("OpenAI's reasoning needs its follower, and means nothing to another vendor", async () => {
  const [reasoning] = (await sim.post(...responses({ store: false }))).output;
  await sim.post(...responses({ input: [user("Hi"), reasoning, user("More")] }));
  expect(lastRule()).toBe("reasoning is followed by what it led to");
  await sim.post(...responses({ input: [{ ...reasoning, encrypted_content: null }, assistant("a")] }));
  expect(lastRule()).toBe("reasoning without its content is stored");
  const foreign = modelParts({ text: "a", thoughtSignature: reasoning.encrypted_content });
  await sim.post(...gemini({ contents: [foreign, userParts({ text: "b" })] }));
  expect(lastRule()).toBe("a signature is genuine");
});
