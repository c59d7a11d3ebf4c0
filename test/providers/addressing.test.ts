import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { confineToLoopback, json, provider, send, upstream } from "./support.ts";

confineToLoopback();

describe("the address of a call", () => {
  it.each([
    ["openai", "/v1", { format: "chat" }, "/v1/chat/completions"],
    ["openai", "/team/v1//", { format: "responses" }, "/team/v1/responses"],
    ["openai", "/v1", { format: "responses", operation: "count" }, "/v1/responses/input_tokens"],
    ["openai", "/v1", { format: "responses", operation: "compact" }, "/v1/responses/compact"],
    ["openai-compatible", "", { operation: "embed" }, "/embeddings"],
    ["openai-compatible", "/api/v4", {}, "/api/v4/chat/completions"],
    ["openai-compatible", "/api/v1", { format: "messages" }, "/api/v1/messages"],
    ["openai-compatible", "/v1", { format: "gemini" }, "/v1beta/models/m:generateContent"],
    ["anthropic", "/team/", { format: "messages" }, "/team/v1/messages"],
    ["anthropic", "", { format: "messages", operation: "count" }, "/v1/messages/count_tokens"],
    ["gemini", "", { format: "gemini", stream: true }, "/v1beta/models/m:streamGenerateContent?alt=sse"],
    ["gemini", "/g", { format: "gemini", operation: "count", apiVersion: "v1" }, "/g/v1/models/m:countTokens"],
    ["gemini", "", { format: "gemini", operation: "embed", model: "models/e" }, "/v1beta/models/e:batchEmbedContents"],
  ])("%s at '%s' sends %j to %s", async (type, prefix, call, path) => {
    const { url, requests } = await upstream();
    await send(provider({ type, base_url: url + prefix }), call);
    expect(requests).toMatchObject([{ method: "POST", url: path }]);
  });

  it.each([
    [{ type: "gemini" }, "gemini", /^\/v1beta\/models\/[^/:]+:generateContent$/],
    [{ type: "azure", api_version: "2025-04-01" }, "chat", /^\/openai\/deployments\/[^/]+\/chat\/completions$/],
    [{ type: "bedrock" }, "messages", /^\/model\/[^/]+\/invoke$/],
    [{ type: "vertex" }, "gemini", /^\/v1beta1\/publishers\/google\/models\/[^/:]+:generateContent$/],
  ])("keeps its structure whatever the model is called, on %j", async (settings, format, shape) => {
    const { url, requests } = await upstream();
    const target = provider({ ...settings, base_url: url, api_key: "made-up" });
    const unit = fc.constantFrom(".", "..", "/", "?", "#", ":", ";", "%2e", "\\", " ", "\r\n", "é", "\ud800", "a");
    const property = fc.asyncProperty(fc.string({ unit, maxLength: 4 }), async (model) => {
      const { error } = await send(target, { format, model });
      if (["", ".", ".."].includes(model)) expect(error).toMatchObject({ status: 400, details: { param: "model" } });
      else expect(new URL(requests.pop().url, url).pathname).toMatch(shape);
    });
    await fc.assert(property, { seed: 1, numRuns: 80, examples: [[".."], ["../../files"]] });
  });

  it("is refused for an operation that the format lacks", async () => {
    const { url, requests } = await upstream();
    const { error } = await send(provider({ type: "openai", base_url: url }), { operation: "count" });
    expect(error).toMatchObject({ status: 400, code: "unsupported_operation" });
    expect(requests).toEqual([]);
  });
});

describe("the headers of a call", () => {
  it.each([
    ["openai", "chat", { authorization: "Bearer second" }],
    ["anthropic", "messages", { "x-api-key": "second", "anthropic-version": "2023-06-01" }],
    ["gemini", "gemini", { "x-goog-api-key": "second" }],
  ])("carry the chosen credential for %s", async (type, format, headers) => {
    const { url, requests } = await upstream();
    const target = provider({ type, base_url: url, api_key: ["first", "second"] });
    await send(target, { format, credential: 1 });
    expect(target.credentials).toBe(2);
    expect(requests[0].headers).toMatchObject({ ...headers, "content-type": "application/json" });
  });

  it("carry no key for a keyless server, which counts as one credential", async () => {
    const { url, requests } = await upstream();
    const target = provider({ type: "openai-compatible", base_url: url });
    await send(target);
    expect(target.credentials).toBe(1);
    expect(requests[0].headers.authorization).toBeUndefined();
  });

  it("join the operator's betas with the caller's, and take no credential from the caller", async () => {
    const { url, requests } = await upstream();
    const headers = { "Anthropic-Beta": "a, b", "X-Team": "blue" };
    const target = provider({ type: "anthropic", base_url: url, api_key: "ours", headers });
    const given = { "anthropic-beta": "b,c", "anthropic-version": "2026-10-21", "X-Api-Key": "theirs", host: "other" };
    await send(target, { format: "messages", headers: given });
    await send(target, { format: "messages" });
    expect(requests[0].headers).toMatchObject({
      "anthropic-beta": "a,b,c",
      "anthropic-version": "2026-10-21",
      "x-api-key": "ours",
      "x-team": "blue",
      host: new URL(url).host,
    });
    expect(requests[1].headers).toMatchObject({ "anthropic-beta": "a, b", "anthropic-version": "2023-06-01" });
  });
});

describe("a provider's formats", () => {
  it.each([
    [{ type: "openai" }, ["responses", "chat"]],
    [{ type: "openai", formats: ["openai_responses"] }, ["responses"]],
    [{ type: "openai-compatible", base_url: "http://127.0.0.1" }, ["chat"]],
    [{ type: "azure", base_url: "http://127.0.0.1" }, ["responses", "chat"]],
    [{ type: "bedrock" }, ["messages"]],
    [{ type: "vertex" }, ["messages", "gemini"]],
    [{ type: "vertex", api_key: "express" }, ["gemini"]],
  ])("for %j are %j", (settings, formats) => {
    expect(provider(settings).formats).toEqual(formats);
  });
});

describe("a compatible server's model list", () => {
  it("gives limits and formats, also where only the detail route has them", async () => {
    const data = [
      { id: "plain", max_model_len: 8192 },
      { id: "listed", tokenlab: { accepted_request_formats: ["anthropic_messages", "smoke_signals"] } },
      { id: "team/detailed", tokenlab: { max_input_tokens: 1000, max_output_tokens: 100 } },
      { id: "gone", tokenlab: {} },
      null,
    ];
    const routes = {
      "/v1/models": json({ data }),
      "/v1/models/team%2Fdetailed": json({ tokenlab: { accepted_request_formats: ["openai_responses"] } }),
    };
    const { url, requests } = await upstream((response, request) => (routes[request.url] ?? json({}, 404))(response));
    expect(await provider({ type: "openai-compatible", base_url: `${url}/v1` }).listModels()).toEqual([
      { id: "plain", contextWindow: 8192 },
      { id: "listed", formats: ["messages"] },
      { id: "team/detailed", formats: ["responses"], contextWindow: 1000, maxOutputTokens: 100 },
      { id: "gone" },
    ]);
    expect(requests).toHaveLength(3);
  });

  it("is given up when the provider closes", async () => {
    const { url, requests } = await upstream(() => {});
    const silent = provider({ type: "openai-compatible", base_url: url });
    const outcome = silent.listModels().catch(() => "given up");
    await vi.waitFor(() => expect(requests).toHaveLength(1));
    await silent.close();
    expect(await outcome).toBe("given up");
  }, 10_000);

  it("says why it could not be read", async () => {
    const { url } = await upstream(json({}, 401));
    const listing = provider({ type: "openai-compatible", base_url: url }).listModels();
    await expect(listing).rejects.toThrow(/"main" did not list its models.*401/);
  });
});
