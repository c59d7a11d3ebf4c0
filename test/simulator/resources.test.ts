import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { claude, responses, user } from "./requests.ts";
import { useSimulator } from "./support.ts";

const sim = useSimulator();
const apiKey = "test-key";
const openai = (prefix = "") => new OpenAI({ apiKey, baseURL: `${sim.url}${prefix}/v1` });
const anthropic = () => new Anthropic({ apiKey, baseURL: sim.url });
const google = () => new GoogleGenAI({ apiKey, httpOptions: { baseUrl: sim.url } });
const pdf = (size) => new File([Buffer.alloc(size, "\r\n--")], "a.pdf", { type: "application/pdf" });

test("a stored response is continued, referenced, read and deleted, until it is forgotten", async () => {
  const { responses: api } = openai();
  const model = "gpt-5.6-terra";
  const first = await api.create({ model, input: "One", instructions: "Be brief" });
  sim.script(({ system, turns }) => `${turns.length} turns, system '${system}'`);
  const second = await api.create({ model, input: "Two", previous_response_id: first.id });
  expect(second.output_text).toBe("3 turns, system ''");
  const referring = await api.create({ model, input: [...first.output.map(({ id }) => ({ id })), user("Two")] });
  expect(referring.output_text).toBe("2 turns, system ''");
  expect((await api.retrieve(first.id)).output).toEqual(first.output);
  await api.delete(first.id);
  await expect(api.retrieve(first.id)).rejects.toMatchObject({ status: 404 });
  sim.forget();
  await expect(api.create({ model, input: "Three", previous_response_id: second.id })).rejects.toMatchObject({
    code: "previous_response_not_found",
  });
});

test("a compaction comes back as input", async () => {
  sim.script(["The summary", "Another summary"]);
  const compacted = await sim.post(...responses({}, "/compact"));
  const triggered = await sim.post(...responses({ input: [user("Hi"), { type: "compaction_trigger" }] }));
  expect(triggered.output.map(({ type }) => type)).toEqual(["compaction"]);
  sim.script(({ turns }) => turns.map(({ text }) => text).join("|"));
  const { output } = await sim.post(...responses({ input: [...compacted.output, user("More")] }));
  expect(output[0].content[0].text).toBe("Hi|The summary|More");
});

test("each vendor counts what it would bill", async () => {
  const { max_tokens, ...countable } = claude()[1];
  expect(await anthropic().messages.countTokens(countable)).toEqual({
    input_tokens: (await sim.post(...claude())).usage.input_tokens,
  });
  expect((await openai().responses.inputTokens.count(responses()[1])).input_tokens).toBe(
    (await sim.post(...responses())).usage.input_tokens,
  );
  const request = { model: "gemini-3.8-flash", contents: "Hello there" };
  expect((await google().models.countTokens(request)).totalTokens).toBe(
    (await google().models.generateContent(request)).usageMetadata.promptTokenCount,
  );
});

test("an embedding depends on its text alone", async () => {
  const request = { model: "text-embedding-3-small", input: ["a", "b"], dimensions: 8 };
  const { data } = await openai().embeddings.create(request);
  expect(sim.requests[0].body.encoding_format).toBe("base64");
  expect((await openai().embeddings.create({ ...request, encoding_format: "float" })).data).toEqual(data);
  const { embeddings } = await google().models.embedContent({
    model: "gemini-embedding-001",
    contents: ["a", "b"],
    config: { outputDimensionality: 8 },
  });
  expect(embeddings.map(({ values }) => values)).toEqual(data.map(({ embedding }) => embedding));
  expect(Math.hypot(...data[0].embedding)).toBeCloseTo(1);
});

test("multipart uploads are measured, and belong to their vendor", async () => {
  const first = await openai().files.create({ file: pdf(300_001), purpose: "user_data" });
  expect(first).toMatchObject({ bytes: 300_001, filename: "a.pdf", purpose: "user_data" });
  const second = await anthropic().files.upload({ file: pdf(5) });
  expect(second).toMatchObject({ size_bytes: 5, mime_type: "application/pdf" });
  for (const { id } of [second, first])
    await sim.post(...claude({ messages: [user([{ type: "document", source: { type: "file", file_id: id } }])] }));
  expect(sim.refusals()).toEqual([`File not found: ${first.id}`]);
  await openai().files.delete(first.id);
  expect((await openai().files.list()).data).toEqual([]);
});

test("Gemini takes an upload in chunks, and caches content", async () => {
  const { files, caches, models } = google();
  const model = "gemini-3.8-flash";
  const file = await files.upload({ file: pdf(9_000_000) });
  expect(file.sizeBytes).toBe("9000000");
  const cache = await caches.create({
    model,
    config: { contents: [{ fileData: { fileUri: file.uri } }], systemInstruction: "Be brief" },
  });
  const ask = () => models.generateContent({ model, contents: "Hi", config: { cachedContent: cache.name } });
  expect((await ask()).usageMetadata.cachedContentTokenCount).toBe(cache.usageMetadata.totalTokenCount);
  await files.delete({ name: file.name });
  await expect(ask()).rejects.toThrow("permission to access the File");
  await caches.delete({ name: cache.name });
  await expect(ask()).rejects.toThrow("CachedContent not found");
});

test("the credential decides whose models are listed", async () => {
  expect((await openai("/ollama").models.list()).data[0].id).toBe("qwen3:8b");
  expect((await anthropic().models.list()).data[0].id).toMatch(/^claude-/);
  expect((await google().models.list()).page[0].name).toMatch(/^models\/gemini-/);
});

test("the oldest stored response makes room for large new ones", async () => {
  const roomy = await startSimulator({ log: false, contextWindow: 1e8 });
  onTestFinished(() => roomy.close());
  const { responses: api } = new OpenAI({ apiKey, baseURL: `${roomy.url}/v1` });
  const ids = [];
  for (const _ of [1, 2, 3, 4]) ids.push((await api.create({ model: "gpt-5.6-terra", input: "x".repeat(9e6) })).id);
  await expect(api.retrieve(ids[0])).rejects.toMatchObject({ status: 404 });
  expect((await api.retrieve(ids[1])).status).toBe("completed");
});
