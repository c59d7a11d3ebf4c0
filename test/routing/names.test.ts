import { afterEach, describe, expect, test, vi } from "vitest";
import { routerFor } from "./setup.ts";

const providers = { claude: { type: "anthropic", api_key: "a" }, gpt: { type: "openai", api_key: "o" } };
const local = { type: "openai-compatible", base_url: "http://127.0.0.1:9/v1" };
const firstChannel = (router, name) => router.resolve(name).model.channels[0];

function refusal(router, name, visible = undefined) {
  try {
    return router.resolve(name, visible);
  } catch (error) {
    return error;
  }
}

afterEach(() => vi.useRealTimers());

describe("without a models section", () => {
  const router = routerFor({ providers });

  test.each([
    ["gpt-5.6-terra", "gpt/0/gpt-5.6-terra", false],
    ["claude-sonnet-4-5-think", "claude/0/claude-sonnet-4-5", true],
    ["claude-haiku-4-5-20251001", "claude/0/claude-haiku-4-5", false],
    ["anthropic/claude-sonnet-4.6-think", "claude/0/claude-sonnet-4-6", true],
    ["gpt-4o-2024-11-20", "gpt/0/gpt-4o-2024-11-20", false],
    ["claude/claude-opus-6-think", "claude/0/claude-opus-6", true],
    ["gpt/ft:gpt-4o:team/x", "gpt/0/ft:gpt-4o:team/x", false],
  ])("%s goes to %s", (name, id, think) => {
    expect(router.resolve(name)).toMatchObject({ think, model: { channels: [{ id }] } });
  });

  test.each(["gemini-3.5-flash", "claude-opus-6", "locall/gpt-5.5", "eu.anthropic.claude-opus-5", "gpt/", "-think"])(
    "%s is not served",
    (name) => expect(refusal(router, name)).toMatchObject({ status: 400, code: "model_not_found" }),
  );

  test("a snapshot has its model's price, and an unlisted relative has none", () => {
    expect(router.resolve("gpt-4o-2024-11-20").model.pricing).toBe(router.resolve("gpt-4o").model.pricing);
    expect(router.resolve("claude/claude-opus-6").model).toMatchObject({
      pricing: undefined,
      traits: { vendor: "anthropic" },
    });
  });

  test("a channel speaks only the formats that serve its model", () => {
    expect(firstChannel(router, "gpt-5.5-pro").formats).toEqual(["responses"]);
    expect(firstChannel(router, "gpt-4o-search-preview").formats).toEqual(["chat"]);
  });

  test("clouds serve each model in its maker's format", () => {
    const clouds = routerFor({
      providers: { aws: { type: "bedrock", region: "us-east-1" }, gcp: { type: "vertex", project: "p" } },
    });
    expect(clouds.resolve("claude-haiku-4-5").model.channels).toMatchObject([
      { account: "aws/0", formats: ["messages"] },
      { account: "gcp/0", formats: ["messages"] },
    ]);
    expect(firstChannel(clouds, "gemini-4-neon").formats).toEqual(["gemini"]);
  });

  test("a misspelt name gets the nearest one", () => {
    const { details } = refusal(router, "gpt-5.6-tera-think");
    expect(details.hints.did_you_mean).toBe("gpt-5.6-terra-think");
    expect(details.hints.suggestions[0]).toEqual({ id: "gpt-5.6-terra" });
  });

  test("a key learns nothing of models that it may not use", () => {
    const error = refusal(router, "gpt-5.6-tera", (id) => id === "claude-opus-5");
    expect(JSON.stringify([error.message, error.details])).not.toContain("terra");
  });

  test("a huge name is not echoed", () => {
    expect(refusal(router, `gpt/${"x".repeat(5_000_000)}`).message.length).toBeLessThan(300);
  });
});

describe("with a models section", () => {
  const router = routerFor({
    providers: { ...providers, local },
    models: {
      "gpt-5.6-terra": {
        channels: [{ provider: "gpt", model: "production" }],
        aliases: ["terra"],
        pricing: { input: 0.6, output: 3.6 },
      },
      "terra-think": { channels: [{ provider: "local" }], like: "deepseek-v4-pro", context_window: 8000 },
      "claude-sonnet-5": { channels: [{ provider: "local", model: "qwen3" }] },
      "claude-opus-5": { channels: [{ provider: "gpt", model: "gpt-6-sol" }] },
    },
  });

  test("only its names are served", () => {
    expect(router.resolve("terra").model.id).toBe("gpt-5.6-terra");
    for (const name of ["gpt-5.5", "gpt/gpt-5.5"]) expect(refusal(router, name).code).toBe("model_not_found");
  });

  test("a name with a provider in front is pointed to the served one", () => {
    expect(refusal(router, "openai/gpt-5.6-terra-think").details.hints.did_you_mean).toBe("gpt-5.6-terra-think");
  });

  test("a model may really be named -think", () => {
    expect(router.resolve("terra-think")).toMatchObject({ think: false, model: { id: "terra-think" } });
  });

  test("stated prices replace the catalog's tiers and keep its cache multiples", () => {
    const { pricing } = router.resolve("terra").model;
    expect(pricing).toMatchObject({ input: 0.6, cache_read: 0.06, cache_write_5m: 0.75, web_search_per_1k: 10 });
    expect(pricing.tiers).toBeUndefined();
  });

  test("traits follow the model that answers, not the name that it is served under", () => {
    const vendors = ["terra", "claude-sonnet-5", "claude-opus-5"].map(
      (name) => firstChannel(router, name).traits.vendor,
    );
    expect(vendors).toEqual(["openai", undefined, "openai"]);
  });

  test("like borrows traits but no price", () => {
    const { model } = router.resolve("terra-think");
    expect(model).toMatchObject({ pricing: undefined, traits: { vendor: "deepseek", contextWindow: 8000 } });
  });
});

describe("a compatible server's own list", () => {
  test("is served, and believed about formats and limits", async () => {
    const listing = [{ id: "team/qwen3", formats: ["messages", "chat"], contextWindow: 32_768 }, { id: "deep-think" }];
    const router = routerFor({ providers: { local } }, { local: async () => listing });
    expect(await router.discover()).toEqual([]);
    expect(firstChannel(router, "team/qwen3")).toMatchObject({
      formats: ["messages", "chat"],
      traits: { contextWindow: 32_768 },
    });
    expect(firstChannel(router, "local/team/qwen3").formats).toEqual(["messages", "chat"]);
    expect(router.resolve("local/deep-think").think).toBe(false);
    expect(routerFor({ providers: { local } }, {}, router).list()).toHaveLength(2);
  });

  test("is read again on a miss, at a bounded rate", async () => {
    vi.useFakeTimers();
    const list = vi.fn(async () => []);
    const router = routerFor({ providers: { local } }, { local: list });
    await router.discover();
    list.mockResolvedValue([{ id: "new" }]);
    expect(refusal(router, "new").code).toBe("model_not_found");
    vi.advanceTimersByTime(5000);
    const [found, missing] = await Promise.allSettled([router.resolve("new"), router.resolve("other")]);
    expect([found.value.model.id, missing.reason.code]).toEqual(["new", "model_not_found"]);
    expect(list).toHaveBeenCalledTimes(2);
  });

  test("holds up the start for two seconds at most, and is taken when it comes", async () => {
    vi.useFakeTimers();
    const slow = () => new Promise((resolve) => setTimeout(resolve, 9000, [{ id: "late" }]));
    const broken = () => Promise.reject(new Error("refused"));
    const router = routerFor({ providers: { local, down: local } }, { local: slow, down: broken });
    const started = router.discover();
    await vi.advanceTimersByTimeAsync(2000);
    expect(await started).toMatchObject([{ provider: "down" }]);
    expect(refusal(router, "late").message).toContain('Provider "down" did not list its models');
    await vi.advanceTimersByTimeAsync(7000);
    expect(router.resolve("late").model.id).toBe("late");
  });
});
