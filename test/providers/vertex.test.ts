import { generateKeyPairSync } from "node:crypto";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { GoogleGenAI } from "@google/genai";
import { GoogleAuth } from "google-auth-library";
import { describe, expect, it, vi } from "vitest";
import {
  claudeCall,
  confineToLoopback,
  expectSameRequests,
  json,
  provider,
  send,
  temporaryFile,
  upstream,
} from "./support.ts";

confineToLoopback();

const [project, location] = ["made-up-project", "us-east5"];

/** A provider and a credentials file whose tokens come from a server on loopback. */
async function signedIn(answer) {
  const server = await upstream(answer);
  const tokens = await upstream(json({ access_token: "google-token", token_type: "Bearer", expires_in: 3600 }));
  const account = {
    type: "external_account",
    audience: "made-up",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: tokens.url,
    credential_source: { file: temporaryFile("made-up") },
    quota_project_id: "paying-project",
  };
  const credentials_file = temporaryFile(JSON.stringify(account));
  const target = provider({ type: "vertex", base_url: server.url, project, location, credentials_file });
  return { server, tokens, target, auth: { keyFilename: credentials_file, projectId: project, scopes: "any" } };
}

describe("Claude on Vertex", () => {
  const body = { model: "claude-sonnet-5-6", max_tokens: 100, messages: [{ role: "user", content: "Grüße" }] };
  const sdk = ({ server, auth }) =>
    new AnthropicVertex({
      baseURL: `${server.url}/v1`,
      region: location,
      projectId: project,
      googleAuth: new GoogleAuth(auth),
    });

  it.each([
    ["plain", body],
    ["streamed", { ...body, stream: true }],
    ["dated", { ...body, model: "claude-haiku-4-5@20251001" }],
  ])("is called as the SDK calls it: %s", async (_, params) => {
    const setup = await signedIn();
    const betas = ["one-2026-01-01"];
    await sdk(setup).beta.messages.create({ ...params, betas });
    await send(setup.target, claudeCall(params, { betas }));
    expectSameRequests(setup.server);
  });

  it("counts tokens as the SDK does, under the model's dated id", async () => {
    const setup = await signedIn();
    await sdk(setup).messages.countTokens({ model: "claude-haiku-4-5@20251001", messages: body.messages });
    await send(
      setup.target,
      claudeCall({ model: "claude-haiku-4-5", messages: body.messages }, { operation: "count" }),
    );
    expectSameRequests(setup.server);
  });

  it("defaults to the first version, and keeps its token", async () => {
    const { server, tokens, target } = await signedIn();
    for (const _ of [1, 2]) await send(target, { ...claudeCall(body), headers: undefined });
    expect(JSON.parse(server.requests[1].body).anthropic_version).toBe("vertex-2023-10-16");
    expect(tokens.requests).toHaveLength(1);
  });

  it("gives Google's errors in Anthropic's envelope, and Anthropic's as they are", async () => {
    const expected = { type: "error", error: { type: "rate_limit_error", message: "Quota exceeded." } };
    for (const error of [[{ error: { code: 429, message: "Quota exceeded." } }], expected]) {
      const { target } = await signedIn(json(error, 429));
      expect(await send(target, claudeCall(body))).toMatchObject({ status: 429, text: JSON.stringify(expected) });
    }
  });

  it("keeps the status of an error whose body breaks off", async () => {
    const { target } = await signedIn((response) => response.writeHead(429).write("{", () => response.destroy()));
    expect((await send(target, claudeCall(body))).status).toBe(429);
  });

  it("asks a proxy for its token", async () => {
    const { target, tokens } = await signedIn();
    const proxy = await upstream();
    const tunnels = [];
    proxy.server.on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    vi.stubEnv("HTTPS_PROXY", proxy.url);
    await send(target, claudeCall(body));
    expect(tunnels).toContain(new URL(tokens.url).host);
  });

  it("takes the project from a service account, and hides it", async () => {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const account = {
      type: "service_account",
      project_id: "its-own-project",
      client_email: "gateway@example.com",
      private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
      // Outside Google's own domain the library signs its tokens itself, and asks no server.
      universe_domain: "example.com",
    };
    const { url, requests } = await upstream();
    const credentials_file = temporaryFile(JSON.stringify(account));
    const target = provider({ type: "vertex", base_url: url, credentials_file });
    await send(target, claudeCall(body));
    expect(target.scrub("Denied on project its-own-project.")).toBe("Denied on project [hidden].");
    expect(requests[0].url).toMatch(/^\/v1\/projects\/its-own-project\/locations\/global\//);
  });

  it("hides a project from the settings or the environment, and the one that pays", async () => {
    const { target } = await signedIn();
    await send(target, claudeCall(body));
    expect(target.scrub(`Neither ${project} nor paying-project.`)).toBe("Neither [hidden] nor [hidden].");
    const fromEnvironment = provider({ type: "vertex" }, { GOOGLE_CLOUD_PROJECT: project });
    expect(fromEnvironment.scrub(`Denied on project ${project}.`)).toBe("Denied on project [hidden].");
  });

  it("is not called without credentials", async () => {
    const { url, requests } = await upstream();
    const target = provider({
      type: "vertex",
      base_url: url,
      project,
      credentials_file: `${temporaryFile("")}-absent`,
    });
    const { error } = await send(target, claudeCall(body));
    expect([error.code, requests]).toEqual(["provider_credential_rejected", []]);
  });
});

describe("Gemini on Vertex", () => {
  const model = "gemini-4-neon";
  const turn = (text) => ({ role: "user", parts: [{ text }] });
  const contents = [turn("Grüße")];
  const sdk = ({ server, auth }) =>
    new GoogleGenAI({
      vertexai: true,
      project,
      location,
      googleAuthOptions: { ...auth, scopes: undefined },
      httpOptions: { baseUrl: server.url },
    }).models;
  const call = (body, rest) => ({ format: "gemini", model, body: JSON.stringify(body), ...rest });

  it.each([
    ["generateContent", false],
    ["generateContentStream", true],
  ])("is called as the SDK's %s calls it", async (method, stream) => {
    const setup = await signedIn();
    await sdk(setup)[method]({ model, contents });
    await send(setup.target, call({ contents }, { stream }));
    expectSameRequests(setup.server);
  });

  it("takes an express key as the SDK does", async () => {
    const server = await upstream();
    const client = new GoogleGenAI({ vertexai: true, apiKey: "made-up", httpOptions: { baseUrl: server.url } });
    await client.models.generateContent({ model, contents });
    await send(provider({ type: "vertex", base_url: server.url, api_key: "made-up" }), call({ contents }));
    expectSameRequests(server);
  });

  it("counts tokens as the SDK does", async () => {
    const setup = await signedIn();
    const system = turn("Be brief.");
    await sdk(setup).countTokens({ model, contents, config: { systemInstruction: system } });
    const generateContentRequest = { model: `models/${model}`, contents, system_instruction: system, toolConfig: {} };
    await send(setup.target, call({ generateContentRequest }, { operation: "count" }));
    expectSameRequests(setup.server);
  });

  const usageMetadata = { promptTokenCount: 6 };
  const predicted = (value) => ({ embeddings: { values: [value], statistics: { token_count: 3 } } });

  it.each([
    ["text-embedding-005", ["a", "b"], { predictions: [predicted(0), predicted(1)] }],
    ["gemini-embedding-2", ["a"], { embedding: { values: [0] }, usageMetadata }],
    ["gemini-embedding-2", ["a", "b"], { embeddings: [{ values: [0] }, { values: [1] }], usageMetadata }],
  ])("embeds with %s %j as the SDK does, and answers as the Gemini API would", async (model, texts, answer) => {
    const setup = await signedIn(json(answer));
    const config = { taskType: "RETRIEVAL_QUERY", outputDimensionality: 1 };
    await sdk(setup).embedContent({ model, contents: texts.map(turn), config });
    const requests = texts.map((text) => ({ model: `models/${model}`, content: turn(text), ...config }));
    const { text } = await send(setup.target, call({ requests }, { operation: "embed", model }));
    expectSameRequests(setup.server);
    expect(JSON.parse(text)).toEqual({ embeddings: texts.map((_, index) => ({ values: [index] })), usageMetadata });
  });
});
