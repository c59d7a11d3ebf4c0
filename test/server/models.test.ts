import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ADMIN_KEY as apiKey, startGateway } from "../support/gateway.ts";

const channels = (provider) => [{ provider }];
const file = {
  providers: {
    gpt: { type: "openai", api_key: "unused" },
    claude: { type: "anthropic", api_key: "unused" },
  },
  models: {
    "gpt-5.6-terra": {
      channels: channels("gpt"),
      aliases: ["terra"],
      pricing: { input: 0.6, output: 3.6, tiers: [{ above_input_tokens: 272_000, input: 1.2, output: 5.4 }] },
    },
    "claude-sonnet-5": { channels: channels("claude"), formats: ["anthropic_messages", "openai_chat_completions"] },
    "claude-sonnet-4-5": { channels: channels("claude") },
    "team/qwen3:32b": { channels: channels("gpt") },
    "text-embedding-3-small": { channels: channels("gpt") },
  },
};
const ids = Object.keys(file.models);

let server;
beforeAll(async () => {
  server = await startGateway(file);
});
afterAll(() => server.stop());

const openai = (key = apiKey) => new OpenAI({ baseURL: `${server.url}/v1`, apiKey: key });
const anthropic = () => new Anthropic({ baseURL: server.url, apiKey });
const google = (apiVersion) => new GoogleGenAI({ apiKey, httpOptions: { baseUrl: server.url, apiVersion } });

async function all(pages) {
  const items = [];
  for await (const item of await pages) items.push(item);
  return items;
}

describe("through OpenAI's SDK", () => {
  test("every model is listed, and can be filtered", async () => {
    expect((await all(openai().models.list())).map(({ id }) => id)).toEqual(ids);
    const { data } = await openai().get("/models?provider=openai&tag=reasoning");
    expect(data.map(({ id }) => id)).toEqual(["gpt-5.6-terra"]);
  });

  test("a model tells its formats, limits, prices and lifecycle", async () => {
    expect(await openai().models.retrieve("terra")).toMatchObject({
      id: "gpt-5.6-terra",
      owned_by: "openai",
      tokenlab: {
        accepted_request_formats: { length: 4 },
        max_input_tokens: 1_050_000,
        max_output_tokens: 128_000,
        has_complex_pricing: true,
        pricing: {
          input_per_1m: "0.6",
          output_per_1m: "3.6",
          cache_read_per_1m: "0.06",
          tiers: [
            { above_input_tokens: 272_000, input_per_1m: "1.2", output_per_1m: "5.4", cache_read_per_1m: "0.12" },
          ],
        },
        lifecycle: { stage: "active", replacement_model: null },
      },
    });
    expect((await openai().models.retrieve("claude-sonnet-5")).tokenlab).toMatchObject({
      accepted_request_formats: ["anthropic_messages", "openai_chat_completions"],
      native_request_formats: ["anthropic_messages"],
    });
  });

  test("an id may hold slashes, and an unknown price is null", async () => {
    expect((await openai().models.retrieve("team/qwen3:32b")).tokenlab.pricing.input_per_1m).toBeNull();
    expect((await openai().get("/models/team/qwen3:32b/pricing")).model).toBe("team/qwen3:32b");
    expect((await openai().get("/pricing")).data[0].scalar_pricing.output_per_1m).toBe("3.6");
  });

  test("a misspelt id is a 404 with the nearest one", async () => {
    const error = { code: "model_not_found", did_you_mean: "gpt-5.6-terra" };
    await expect(openai().models.retrieve("gpt-5.6-tera")).rejects.toMatchObject({ status: 404, error });
  });

  test("a key sees only its own models", async () => {
    const { secret } = await server.gateway.accounts.keys.create("narrow", { models: ["claude-sonnet-5"] });
    expect((await openai(secret).models.list()).data.map(({ id }) => id)).toEqual(["claude-sonnet-5"]);
    expect((await openai(secret).get("/pricing")).data).toHaveLength(1);
    for (const path of ["/models/terra", "/models/terra/pricing"]) {
      const refusal = await openai(secret)
        .get(path)
        .catch((error) => error);
      expect(refusal.status).toBe(404);
      expect(JSON.stringify(refusal.error)).not.toContain("gpt-5.6");
    }
  });

  test("Codex gets the models that take Responses", async () => {
    const { models } = await openai().get("/models?client_version=1.0.0");
    expect(models).toMatchObject([
      { slug: "gpt-5.6-terra", context_window: 1_050_000, default_reasoning_level: "medium", support_verbosity: true },
      { slug: "claude-sonnet-4-5", visibility: "hide", apply_patch_tool_type: "freeform" },
      { slug: "team/qwen3:32b" },
    ]);
    expect(models[2].default_reasoning_level).toBeUndefined();
  });
});

describe("through Anthropic's SDK", () => {
  const listed = async (query) => (await all(anthropic().models.list(query))).map(({ id }) => id);

  test("the list pages both ways, and filters by lifecycle", async () => {
    expect(await listed({ limit: 2 })).toEqual(ids);
    expect(await listed({ limit: 1, before_id: ids[3] })).toEqual(ids.slice(0, 3).reverse());
    expect(await listed({ lifecycle: ["retired", "deprecated"] })).toEqual(["claude-sonnet-4-5"]);
  });

  test("a model tells how it thinks", async () => {
    expect(await anthropic().models.retrieve("claude-sonnet-5")).toMatchObject({
      type: "model",
      display_name: "Claude Sonnet 5",
      max_tokens: 128_000,
      capabilities: { thinking: { types: { adaptive: { supported: true }, enabled: { supported: false } } } },
    });
  });

  test("mistakes come in Anthropic's envelope", async () => {
    const notFound = { status: 404, error: { error: { type: "not_found_error" } } };
    await expect(anthropic().models.retrieve("nothing")).rejects.toMatchObject(notFound);
    await expect(listed({ limit: -1 })).rejects.toThrow(/400.*limit: must be a whole number/);
    await expect(listed({ after_id: "nothing" })).rejects.toThrow(/400.*after_id: names no model/);
  });
});

describe.each(["v1", "v1beta"])("through Google's SDK on %s", (version) => {
  test("the list pages", async () => {
    const models = await all(google(version).models.list({ config: { pageSize: 2 } }));
    expect(models.map(({ name }) => name)).toEqual(ids.map((id) => `models/${id}`));
    expect(models.at(-1).supportedActions).toContain("embedContent");
  });

  test("a model tells its limits", async () => {
    const model = await google(version).models.get({ model: "gpt-5.6-terra" });
    expect(model).toMatchObject({ inputTokenLimit: 1_050_000, outputTokenLimit: 128_000, thinking: true });
    await expect(google(version).models.get({ model: "nothing" })).rejects.toThrow(/NOT_FOUND/);
  });
});

test("the catalog needs a key unless it is public, and another gateway believes it", async () => {
  expect((await fetch(`${server.url}/v1/models`)).status).toBe(401);
  const open = await startGateway({ ...file, public_catalog: true });
  const downstream = await startGateway({
    ...file,
    models: undefined,
    providers: { up: { type: "openai-compatible", base_url: `${open.url}/v1` } },
  });
  try {
    expect(downstream.gateway.router.resolve("claude-sonnet-5").model.channels[0].formats).toEqual([
      "chat",
      "messages",
    ]);
    expect((await fetch(`${open.url}/v1/pricing`)).status).toBe(200);
  } finally {
    await downstream.stop();
    await open.stop();
  }
});
