import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { Sha256 } from "@smithy/core/checksum";
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { SignatureV4 } from "@smithy/signature-v4";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import {
  claudeCall,
  confineToLoopback,
  essence,
  expectSameRequests,
  json,
  provider,
  send,
  temporaryFile,
  upstream,
} from "./support.ts";

confineToLoopback();

const model = "global.anthropic.claude-sonnet-5-6";
const messages = [{ role: "user", content: "Grüße" }];
const body = { model, max_tokens: 100, messages };
const keyed = (base_url) => provider({ type: "bedrock", base_url, api_key: "made-up" });
const sdk = (baseURL) => new AnthropicBedrock({ baseURL, apiKey: "made-up", maxRetries: 0 });

describe("a Bedrock request", () => {
  it.each([
    ["plain", body],
    ["streamed", { ...body, stream: true }],
    ["for an ARN", { ...body, model: "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc" }],
  ])("matches the SDK's: %s", async (_, params) => {
    const server = await upstream();
    const betas = ["one-2026-01-01", "two-2026-02-02"];
    await sdk(`${server.url}/team`).beta.messages.create({ ...params, betas });
    await send(keyed(`${server.url}/team`), claudeCall(params, { betas }));
    expectSameRequests(server);
  });

  it("counts tokens as the SDK does", async () => {
    const server = await upstream(json({ inputTokens: 12 }));
    const params = { model, messages, thinking: { type: "enabled", budget_tokens: 2000 } };
    const expected = await sdk(server.url).messages.countTokens(params);
    const { text } = await send(keyed(server.url), claudeCall(params, { operation: "count" }));
    expect(JSON.parse(text)).toEqual(expected);
    expectSameRequests(server, (request) => ({
      ...essence(request),
      body: JSON.parse(Buffer.from(JSON.parse(request.body).input.invokeModel.body, "base64")),
    }));
  });

  it.each([
    ["claude-opus-5-6", "global.anthropic.claude-opus-5-6", "2026-10-21"],
    ["claude-opus-4-6", "global.anthropic.claude-opus-4-6-v1", "bedrock-2023-05-31"],
    ["claude-haiku-4-5", "global.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock-2023-05-31"],
    ["claude-opus-4-5-20251101", "global.anthropic.claude-opus-4-5-20251101-v1:0", "bedrock-2023-05-31"],
    ["eu.anthropic.claude-opus-4-7", "eu.anthropic.claude-opus-4-7", "2026-10-21"],
  ])("for %s names %s and the version %s", async (name, id, version) => {
    const { url, requests } = await upstream();
    await send(keyed(url), claudeCall({ ...body, model: name }));
    expect(essence(requests[0])).toMatchObject({ url: `/model/${id}/invoke`, body: { anthropic_version: version } });
  });

  it("keeps long numbers, and defaults to the first version", async () => {
    const { url, requests } = await upstream();
    await send(keyed(url), {
      format: "messages",
      model,
      body: '{"model":"m","id":12345678901234567890,"stream":false}',
    });
    expect(requests[0].body).toBe('{"id":12345678901234567890,"anthropic_version":"bedrock-2023-05-31"}');
  });
});

describe("a Bedrock signature", () => {
  const credentials = { accessKeyId: "MADEUP", secretAccessKey: "made-up-secret", sessionToken: "made-up-session" };

  /** Signs again what arrived, as AWS does. */
  async function expectedSignature({ method, url, headers, body }) {
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
    const signed = Object.fromEntries(names.map((name) => [name, headers[name]]));
    const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    delete signed["x-amz-content-sha256"];
    const signer = new SignatureV4({ service: "bedrock", region: "eu-west-1", credentials, sha256: Sha256 });
    return (await signer.sign({ method, path: url, headers: signed, body }, { signingDate })).headers.authorization;
  }

  it("passes the check that the SDK's passes, from static keys and from a profile", async () => {
    const { url, requests } = await upstream();
    const { accessKeyId, secretAccessKey, sessionToken } = credentials;
    const params = { ...body, model: "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/a-v1:0" };
    const keys = { awsAccessKey: accessKeyId, awsSecretKey: secretAccessKey, awsSessionToken: sessionToken };
    await new AnthropicBedrock({ baseURL: url, awsRegion: "eu-west-1", ...keys }).messages.create(params);

    const given = { access_key_id: accessKeyId, secret_access_key: secretAccessKey, session_token: sessionToken };
    await send(provider({ type: "bedrock", base_url: url, region: "eu-west-1", ...given }), claudeCall(params));

    const lines = Object.entries(given).map(([name, value]) => `aws_${name} = ${value}`);
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", temporaryFile(["[team]", ...lines].join("\n")));
    const fromProfile = provider({ type: "bedrock", base_url: url, profile: "team" }, { AWS_REGION: "eu-west-1" });
    await send(fromProfile, claudeCall(params));

    expect(requests).toHaveLength(3);
    for (const request of requests) expect(request.headers.authorization).toBe(await expectedSignature(request));
  });

  it("uses a role that the profile assumes, once for many calls", async () => {
    const role = `<AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
      <Expiration>${new Date(Date.now() + 3_600_000).toISOString()}</Expiration>`;
    const result = `<AssumeRoleResult><Credentials>${role}</Credentials></AssumeRoleResult>`;
    const sts = await upstream((response) => response.end(`<AssumeRoleResponse>${result}</AssumeRoleResponse>`));
    const profiles = [
      "[base]\naws_access_key_id = MADEUP\naws_secret_access_key = made-up",
      "[team]\nrole_arn = arn:aws:iam::123456789012:role/gateway\nsource_profile = base",
    ];
    vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", temporaryFile(profiles.join("\n")));
    vi.stubEnv("AWS_ENDPOINT_URL_STS", sts.url);
    const { url, requests } = await upstream();
    const target = provider({ type: "bedrock", base_url: url, profile: "team" });
    for (const _ of [1, 2]) expect((await send(target, claudeCall(body))).error).toBeUndefined();
    expect(requests[1].headers.authorization).toContain("Credential=ASSUMED/");
    expect(sts.requests).toHaveLength(1);
  });

  it("that cannot be made stops the call", async () => {
    const { url, requests } = await upstream();
    const { error } = await send(provider({ type: "bedrock", base_url: url, profile: "absent" }), claudeCall(body));
    expect([error.code, requests]).toEqual(["provider_credential_rejected", []]);
  });
});

describe("a Bedrock reply", () => {
  const codec = new EventStreamCodec(String, Buffer.from);
  const frame = (headers, payload) => {
    const typed = Object.entries(headers).map(([name, value]) => [name, { type: "string", value }]);
    return codec.encode({ headers: Object.fromEntries(typed), body: Buffer.from(JSON.stringify(payload)) });
  };
  const chunk = (event) =>
    frame(
      { ":message-type": "event", ":event-type": "chunk" },
      { bytes: Buffer.from(JSON.stringify(event)).toString("base64"), p: "abc" },
    );
  const delta = { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Grüße 👋\n" } };
  const frames = Buffer.concat([chunk(delta), chunk(delta), chunk({ type: "message_stop" })]);
  const streamed = { ...body, stream: true };
  const writing = (pieces) => (response) => {
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    for (const piece of pieces()) response.write(piece);
    response.end();
  };

  it("becomes the events that the SDK makes of it, however its bytes are split", async () => {
    let cuts = [];
    const { url } = await upstream(writing(() => [0, ...cuts].map((start, at) => frames.subarray(start, cuts[at]))));
    const expected = await (await sdk(url).messages.create(streamed).asResponse()).text();
    expect(expected).toContain("Grüße 👋");
    const target = keyed(url);
    const property = fc.asyncProperty(fc.array(fc.nat(frames.length), { maxLength: 30 }), async (offsets) => {
      cuts = offsets.sort((a, b) => a - b);
      const reply = await send(target, claudeCall(streamed));
      expect(reply).toMatchObject({
        text: expected,
        error: undefined,
        headers: { "content-type": "text/event-stream" },
      });
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  it.each([
    [{ ":message-type": "exception", ":exception-type": "throttlingException" }, "rate_limit_error"],
    [{ ":message-type": "exception", ":exception-type": "serviceUnavailableException" }, "overloaded_error"],
    [{ ":message-type": "error", ":error-code": "InternalFailure" }, "api_error"],
  ])("gives the frame %j as Anthropic's %s", async (headers, type) => {
    const { url } = await upstream(writing(() => [frame(headers, { message: "Not now." })]));
    const { text } = await send(keyed(url), claudeCall(streamed));
    expect(text).toBe(`event: error\ndata: {"type":"error","error":{"type":"${type}","message":"Not now."}}\n\n`);
  });

  it.each([
    ["is cut short", frames.subarray(0, -3)],
    ["fails its checksum", Buffer.concat([frames.subarray(0, -4), Buffer.alloc(4)])],
    ["claims a huge frame", Buffer.concat([chunk(delta), Buffer.from("<html>")])],
  ])("that %s is an interruption, after the events before it", async (_, bytes) => {
    const { url } = await upstream(writing(() => [bytes]));
    const { text, error } = await send(keyed(url), claudeCall(streamed));
    expect(text).toContain("Grüße");
    expect(text).not.toContain("message_stop");
    expect(error.code).toBe("upstream_interrupted");
  });

  it.each([
    [429, { message: "Slow down." }, 429, { type: "rate_limit_error", message: "Slow down." }],
    [403, { Message: "No access." }, 403, { type: "permission_error", message: "No access." }],
    [424, { message: "Failed." }, 502, { type: "api_error", message: "Failed." }],
    [400, { message: "Input is too long." }, 400, { message: "prompt is too long: Input is too long." }],
  ])("with status %i arrives in Anthropic's envelope", async (sent, payload, status, error) => {
    const { url } = await upstream(json(payload, sent, { "x-amzn-requestid": "r1" }));
    const reply = await send(keyed(url), claudeCall(streamed));
    expect(reply).toMatchObject({ status, headers: { "request-id": "r1" } });
    expect(JSON.parse(reply.text)).toMatchObject({ type: "error", error });
  });
});

describe("a Bedrock error", () => {
  it("keeps its status when its body breaks off", async () => {
    const { url } = await upstream((response) => response.writeHead(503).write("{", () => response.destroy()));
    expect(await send(keyed(url), claudeCall(body))).toMatchObject({ status: 503, error: { status: 502 } });
  });

  it("is not held back without limit", async () => {
    const { url } = await upstream((response) => response.writeHead(500).write(Buffer.alloc(300_000, "x")));
    const { call, seen } = send(keyed(url), claudeCall(body));
    await vi.waitUntil(() => seen.includes("data"), { timeout: 4000 });
    call.abort();
  });
});
