import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { assistant, chat, claude, gemini, responses, user, userParts } from "./requests.ts";
import { useSimulator } from "./support.ts";

const sim = useSimulator({ contextWindow: 10_000 });
const apiKey = "test-key";
const sources = [{ url: "https://example.com/", title: "Example" }];
const search = { type: "search", query: "q", sources };
const everything = {
  blocks: [
    { type: "reasoning", text: "Let me think about Zürich." },
    { type: "redacted" },
    search,
    { type: "text", text: "It is sunny in 東京 🌦, they say.", citations: sources },
    { type: "call", name: "f", input: { city: "São Paulo" } },
    { type: "call", name: "g", input: {} },
  ],
};

describe("a folded stream equals the plain reply", () => {
  test("on Messages", async () => {
    sim.script([everything]);
    const message = await new Anthropic({ apiKey, baseURL: sim.url }).messages.stream(claude()[1]).finalMessage();
    expect(message).toMatchObject(JSON.parse(JSON.stringify(sim.requests[0].reply)));
  });

  test("on Responses", async () => {
    const custom = { type: "call", name: "exec", namespace: "tools", custom: true, input: "print(1)" };
    sim.script([{ blocks: [...everything.blocks, custom, { type: "refusal", text: "No." }] }]);
    const stream = new OpenAI({ apiKey, baseURL: `${sim.url}/v1` }).responses.stream(
      responses({ reasoning: { summary: "auto" } })[1],
    );
    const events = [];
    for await (const event of stream) events.push(event);
    const done = events.filter(({ type }) => type === "response.output_item.done").map(({ item }) => item);
    expect(done).toEqual(sim.requests[0].reply.output);
    expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);
  });

  test("on Chat", async () => {
    sim.script([everything]);
    const body = chat({ stream_options: { include_usage: true } })[1];
    const completion = await new OpenAI({ apiKey, baseURL: `${sim.url}/v1` }).chat.completions
      .stream(body)
      .finalChatCompletion();
    const { choices, usage } = sim.requests[0].reply;
    expect(completion).toMatchObject({ choices, usage });
  });
});

test("the default answer says that it is simulated", async () => {
  const { choices } = await sim.post(...chat({ model: "demo" }));
  expect(choices[0].message.content).toMatch(/“Hi”.*offline demo.*simulated model/);
});

test("structured output satisfies its schema", async () => {
  const node = z.object({
    name: z.string().min(10).max(12),
    kind: z.enum(["a", "b"]),
    size: z.int().gt(7),
    when: z.iso.date().nullable(),
    get children() {
      return z.array(node);
    },
  });
  const { choices } = await sim.post(
    ...chat({ response_format: { type: "json_schema", json_schema: { name: "n", schema: z.toJSONSchema(node) } } }),
  );
  expect(node.safeParse(JSON.parse(choices[0].message.content)).error).toBeUndefined();
});

test("output limits and stop sequences cut the reply", async () => {
  sim.script(() => "one two three four");
  expect(await sim.post(...claude({ max_tokens: 2 }))).toMatchObject({
    content: [{ text: "one two " }],
    stop_reason: "max_tokens",
    usage: { output_tokens: 2 },
  });
  expect(await sim.post(...claude({ stop_sequences: ["four", "two"] }))).toMatchObject({
    content: [{ text: "one " }],
    stop_reason: "stop_sequence",
    stop_sequence: "two",
  });
});

test("a paused turn resumes on Claude", async () => {
  sim.script(({ resumed }) => (resumed ? "Done" : { blocks: [search], finish: "pause" }));
  const paused = await sim.post(...claude());
  expect(paused.stop_reason).toBe("pause_turn");
  const { content } = await sim.post(...claude({ messages: [user("Hi"), assistant(paused.content)] }));
  expect(content).toEqual([{ type: "text", text: "Done" }]);
});

test("Google's SDK follows a continuation", async () => {
  sim.script(({ resumed }) => (resumed ? "two" : { blocks: [{ type: "text", text: "one " }], finish: "pause" }));
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: sim.url } });
  const reply = await client.models.generateContent({
    model: "gemini-4-neon",
    contents: "Hi",
    config: { maxOutputTokens: 100_000 },
  });
  expect(reply.text).toBe("one two");
});

describe("usage", () => {
  const long = "word".repeat(5000);
  const marked = (text, ttl) => [{ type: "text", text, cache_control: { type: "ephemeral", ttl } }];
  const usage = async (request) => (await sim.post(...request)).usage;
  const cacheOf = async (request) => {
    await sim.post(...request);
    const { cacheRead, cacheWrite, cacheWrite1h } = sim.requests.at(-1).usage;
    return [cacheRead, cacheWrite, cacheWrite1h];
  };

  test("Claude writes at markers, by lifetime, and reads them back", async () => {
    const request = { system: marked(long, "1h"), messages: [user(marked("Hi there"))] };
    expect(await usage(claude(request))).toMatchObject({
      input_tokens: 0,
      cache_creation: { ephemeral_1h_input_tokens: 5000, ephemeral_5m_input_tokens: 3 },
    });
    expect(await usage(claude(request))).toMatchObject({
      cache_read_input_tokens: 5003,
      cache_creation_input_tokens: 0,
    });
    expect(await cacheOf(claude({ ...request, thinking: { type: "adaptive" } }))).toEqual([5000, 3, 0]);
    expect(await cacheOf(claude({ system: long }))).toEqual([0, 0, 0]);
    expect(await cacheOf(claude({ system: marked("Too short") }))).toEqual([0, 0, 0]);
  });

  test("Claude looks back twenty positions", async () => {
    const grown = (blocks) =>
      claude({
        cache_control: { type: "ephemeral" },
        messages: [user(long), ...Array(blocks).fill(user(`${blocks}`))],
      });
    await sim.post(...grown(0));
    expect((await cacheOf(grown(19)))[0]).toBe(5001);
    expect((await cacheOf(grown(20)))[0]).toBe(0);
  });

  test("OpenAI and Gemini count cached tokens inside the prompt's", async () => {
    expect(await usage(responses({ input: long }))).toMatchObject({
      input_tokens: 5001,
      input_tokens_details: { cache_write_tokens: 5001 },
    });
    const requests = [chat({ messages: [user(long)] }), gemini({ contents: [userParts({ text: long })] })];
    for (const request of requests) await sim.post(...request);
    expect(await usage(requests[0])).toMatchObject({
      prompt_tokens: 5001,
      prompt_tokens_details: { cached_tokens: 4992 },
    });
    expect((await sim.post(...requests[1])).usageMetadata).toMatchObject({
      promptTokenCount: 5001,
      cachedContentTokenCount: 5001,
    });
  });

  const huge = long.repeat(3);
  test.each([
    ["prompt is too long: 15001 tokens > 10000 maximum", claude({ messages: [user(huge)] })],
    ["maximum context length is 10000 tokens", chat({ messages: [user(huge)] })],
    ["exceeds the context window", responses({ input: huge })],
    ["input token count (15001) exceeds", gemini({ contents: [userParts({ text: huge })] })],
  ])("an overflow says: %s", async (words, request) => {
    expect((await sim.post(...request)).error.message).toContain(words);
  });
});
