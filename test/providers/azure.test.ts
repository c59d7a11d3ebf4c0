import OpenAI, { AzureOpenAI } from "openai";
import { describe, expect, it, vi } from "vitest";
import { confineToLoopback, expectSameRequests, json, provider, send, upstream } from "./support.ts";

confineToLoopback();

const apiVersion = "2025-04-01-preview";
const model = "our deployment";
const CALLS = {
  chat: [{ model, messages: [] }, (client) => client.chat.completions, {}],
  responses: [{ model, input: "Hi" }, (client) => client.responses, { format: "responses" }],
  embeddings: [{ model, input: "Hi", encoding_format: "float" }, (client) => client.embeddings, { operation: "embed" }],
};

async function makeBoth(name, client, target) {
  const [body, resource, call] = CALLS[name];
  await resource(client).create(body);
  await send(target, { ...call, model, body: JSON.stringify(body) });
}

/** Stands in for App Service's managed identity, and rules out every other source. */
async function managedIdentity(answer) {
  const identity = await upstream(answer);
  vi.stubEnv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential");
  vi.stubEnv("IDENTITY_ENDPOINT", identity.url);
  vi.stubEnv("IDENTITY_HEADER", "made-up");
  return identity;
}

describe("Azure", () => {
  it.each(Object.keys(CALLS))("sends %s on the dated API as AzureOpenAI does", async (name) => {
    const server = await upstream();
    const client = new AzureOpenAI({ endpoint: server.url, apiKey: "made-up", apiVersion });
    const target = provider({ type: "azure", base_url: server.url, api_key: "made-up", api_version: apiVersion });
    await makeBoth(name, client, target);
    expectSameRequests(server);
  });

  it.each(["", "/openai", "/openai/v1/"])("finds the v1 API from a base URL ending in '%s'", async (ending) => {
    const { url, requests } = await upstream();
    await send(provider({ type: "azure", base_url: url + ending, api_key: "made-up" }));
    expect(requests).toMatchObject([{ url: "/openai/v1/chat/completions", headers: { "api-key": "made-up" } }]);
  });

  it("adds the API version to a resource's own query", async () => {
    const { url, requests } = await upstream();
    const target = provider({ type: "azure", base_url: url, api_key: "made-up", api_version: apiVersion });
    (await target.request({ format: "responses", method: "GET", path: "/files?limit=1", credential: 0 })).body.resume();
    expect(requests[0].url).toBe(`/openai/files?limit=1&api-version=${apiVersion}`);
  });

  it("reports a refused Entra token, then gets one, keeps it and sends it as OpenAI's SDK does", async () => {
    let answer = json({ error: "invalid_request" }, 400);
    const identity = await managedIdentity((response) => answer(response));
    const server = await upstream();
    const target = provider({ type: "azure", base_url: server.url });
    const { error } = await send(target);
    expect(error).toMatchObject({ status: 502, code: "provider_credential_rejected", retryable: false });

    answer = json({ access_token: "entra-token", expires_on: String(Math.floor(Date.now() / 1000) + 3600) });
    identity.requests.length = 0;
    await makeBoth("responses", new OpenAI({ baseURL: `${server.url}/openai/v1/`, apiKey: "entra-token" }), target);
    expectSameRequests(server);
    await send(target);
    expect(identity.requests.map(({ url }) => new URL(url, identity.url).searchParams.get("resource"))).toEqual([
      "https://ai.azure.com",
    ]);
  });
});
