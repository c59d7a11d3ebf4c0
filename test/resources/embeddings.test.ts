import { describe, expect, test } from "vitest";
import { embed } from "../../src/simulator/embedding.ts";
import { MODELS, PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import { answering, newUser, useStub } from "./support.ts";

const OPENAI = "text-embedding-3-small";
const GEMINI = "gemini-embedding-2";
const USD_PER_TOKEN = { [OPENAI]: 0.02e-6, [GEMINI]: 0.2e-6 };

const stub = useStub();
const stack = useGateway((url) => ({
  providers: {
    ...providersAt(url),
    spare: { type: "gemini", base_url: url, api_key: PROVIDER_KEY },
    stub: { type: "openai-compatible", base_url: `${stub.url}/v1` },
  },
  models: {
    [OPENAI]: { channels: [{ provider: "responses" }], fallbacks: [GEMINI] },
    [GEMINI]: { channels: [{ provider: "gemini" }, { provider: "spare" }] },
    [MODELS.messages]: { channels: [{ provider: "messages" }] },
    local: { channels: [{ provider: "stub" }] },
  },
}));
const vectorsOf = (texts, size = 8) => texts.map((text) => [...embed(text, size)]);
const numbered = (length) => Array.from({ length }, (_, index) => `text ${index}`);

describe.each([OPENAI, GEMINI])("%s", (model) => {
  test.each([undefined, "float"])("serves OpenAI's SDK with encoding %s, and is billed", async (encoding_format) => {
    const user = await newUser(stack, { budget_usd: 1 });
    const input = ["one", "two words"];
    const request = { model, input, dimensions: 8, encoding_format };
    const { data, response } = await user.openai.embeddings.create(request).withResponse();
    expect(data.data.map(({ embedding }) => embedding)).toEqual(vectorsOf(input));
    expect(data.usage.prompt_tokens).toBeGreaterThan(0);
    const cost = Number(response.headers.get("dragoman-cost-usd"));
    expect(cost).toBeCloseTo(data.usage.prompt_tokens * USD_PER_TOKEN[model], 14);
    expect(await user.spent()).toBe(cost);
  });

  test("serves Google's SDK, and the route for one content", async () => {
    const user = await newUser(stack);
    const contents = ["one", "two"].map((text) => ({ parts: [{ text }] }));
    const { embeddings } = await user.google.models.embedContent({
      model,
      contents,
      config: { outputDimensionality: 8 },
    });
    expect(embeddings.map(({ values }) => values)).toEqual(vectorsOf(["one", "two"]));
    const body = { content: contents[0], output_dimensionality: 8 };
    const reply = await (await user.post(`/v1beta/models/${model}:embedContent`, body)).json();
    expect([reply.embedding.values]).toEqual(vectorsOf(["one"]));
  });

  test("is refused to a key that may not use it or cannot pay", async () => {
    const input = "word ".repeat(2000);
    expect((await (await newUser(stack, { models: ["local"] })).post("/v1/embeddings", { model, input })).status).toBe(
      403,
    );
    expect((await (await newUser(stack, { budget_usd: 1e-6 })).post("/v1/embeddings", { model, input })).status).toBe(
      402,
    );
    expect(stack.sim.requests).toEqual([]);
  });
});

test("matching formats pass through, token lists included", async () => {
  const body = { model: OPENAI, input: [[1, 2, 3], [4]], user: "u1", dimensions: 4 };
  const reply = await stack.post("/v1/embeddings", body);
  expect(stack.sent).toEqual(body);
  expect(await reply.json()).toEqual(stack.sim.requests[0].reply);
});

test("batches are split at the provider's limit, and a failover repeats none", async () => {
  const input = numbered(250);
  stack.sim.inject({ type: "status", status: 503 }, { times: 1, when: ({ raw }) => raw.includes("text 100") });
  const { data } = await (await newUser(stack)).openai.embeddings.create({ model: GEMINI, input, dimensions: 8 });
  expect(data.map(({ index }) => index)).toEqual([...input.keys()]);
  expect(data.map(({ embedding }) => embedding)).toEqual(vectorsOf(input));
  const calls = stack.sim.requests.map(({ body, status }) => `${body.requests.length} ${status}`);
  expect(calls).toEqual(["100 200", "100 503", "100 200", "50 200"]);
});

test("a batch that could pass OpenAI's token limit is split", async () => {
  const input = numbered(40).map((text) => text.padEnd(10_000, "."));
  const { data } = await (await newUser(stack)).openai.embeddings.create({ model: OPENAI, input, dimensions: 8 });
  expect(data.map(({ embedding }) => embedding)).toEqual(vectorsOf(input));
  expect(stack.sim.requests).toHaveLength(2);
});

test("a failing model never falls back to another's vectors, and costs nothing", async () => {
  const user = await newUser(stack);
  stack.sim.inject({ type: "status", status: 500 });
  expect((await user.post("/v1/embeddings", { model: OPENAI, input: "a" })).status).toBe(503);
  expect(stack.sim.requests).toHaveLength(1);
  expect(await user.spent()).toBe(0);
});

test("what the other API lacks is reported, or refused in strict mode", async () => {
  const body = { content: { parts: [{ text: "a" }] }, taskType: "RETRIEVAL_QUERY" };
  const post = (model, headers) => stack.post(`/v1beta/models/${model}:embedContent`, body, headers);
  expect((await post(OPENAI)).headers.get("dragoman-adjusted")).toBe("taskType (left out)");
  expect((await post(OPENAI, { "dragoman-strict": "true" })).status).toBe(400);
  expect((await post(GEMINI, { "dragoman-strict": "true" })).status).toBe(200);
  expect(stack.sent.requests[0].taskType).toBe("RETRIEVAL_QUERY");
});

test("a server that ignores base64 and reports no usage is made up for", async () => {
  stub.handle = answering({ data: [{ index: 0, embedding: [0.5, -1] }] });
  const request = { model: "local", input: "two words" };
  const { data, response } = await (await newUser(stack)).openai.embeddings.create(request).withResponse();
  expect([data.data[0].embedding, data.usage.prompt_tokens]).toEqual([[0.5, -1], 2]);
  expect(response.headers.get("dragoman-estimated")).toBe("true");
});

test("a reply with too few vectors is an error", async () => {
  stub.handle = answering({ data: [{ index: 0, embedding: [1] }] });
  expect((await stack.post("/v1/embeddings", { model: "local", input: ["a", "b"] })).status).toBe(502);
});

test("a client that leaves stops the provider", async () => {
  const controller = new AbortController();
  const stopped = new Promise((resolve) => {
    stub.handle = (_request, response) => {
      response.on("close", resolve);
      controller.abort();
    };
  });
  const body = JSON.stringify({ model: "local", input: "a" });
  await expect(stack.fetch("/v1/embeddings", { method: "POST", body, signal: controller.signal })).rejects.toThrow();
  await stopped;
});

const image = { inlineData: { mimeType: "image/png", data: "AAAA" } };

test.each([
  ["/v1/embeddings", { model: GEMINI, input: [1, 2] }, /takes only text/],
  ["/v1/embeddings", { model: OPENAI, input: [] }, /^input: /],
  ["/v1/embeddings", { model: OPENAI, input: numbered(2049) }, /2048/],
  ["/v1/embeddings", { model: OPENAI, input: "a", Model: GEMINI }, /could override/],
  ["/v1/embeddings", { model: MODELS.messages, input: "a" }, /makes no embeddings/],
  [`/v1/models/${OPENAI}:embedContent`, { content: { parts: [image] } }, /embeds only text/],
  [
    `/v1/models/${GEMINI}:batchEmbedContents`,
    { requests: [{ model: OPENAI, content: { parts: [image] } }] },
    /differs/,
  ],
])("bad input to %s is refused before any call (%#)", async (path, body, message) => {
  const reply = await stack.post(path, body);
  expect(reply.status).toBe(400);
  expect((await reply.json()).error.message).toMatch(message);
  expect(stack.sim.requests).toEqual([]);
});
