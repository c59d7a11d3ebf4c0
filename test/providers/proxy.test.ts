import { describe, expect, it, onTestFinished } from "vitest";
import { proxyFor } from "../../src/providers/connections.ts";
import { spawnGateway } from "../support/process.ts";
import { confineToLoopback, json, provider, send, upstream } from "./support.ts";

confineToLoopback();

describe("a proxy", () => {
  it.each([
    ["https://api.example", { HTTPS_PROXY: "http://p:1" }, "http://p:1"],
    ["https://api.example", { https_proxy: "p:1", HTTPS_PROXY: "q:2" }, "http://p:1"],
    ["https://api.example", { HTTP_PROXY: "http://p:1" }, undefined],
    ["https://api.example", { HTTPS_PROXY: "p", NO_PROXY: "other, .EXAMPLE" }, undefined],
    ["https://api.example", { HTTPS_PROXY: "p", no_proxy: "api.example:443" }, undefined],
    ["https://api.example", { HTTPS_PROXY: "p", NO_PROXY: "*" }, undefined],
    ["https://api.example", { HTTPS_PROXY: "p", NO_PROXY: "pi.example,api.example:8443," }, "http://p"],
    ["https://api.example", { HTTPS_PROXY: "u:a%23b@p:1/" }, "http://u:a%23b@p:1/"],
    ["http://localhost:11434", { HTTP_PROXY: "p" }, undefined],
    ["http://127.0.0.2", { HTTP_PROXY: "p" }, undefined],
    ["http://[::1]:8000", { HTTP_PROXY: "p" }, undefined],
  ])("for %s with %j is %s", (url, env, expected) => {
    expect(proxyFor(new URL(url), env)).toBe(expected);
  });

  it.each([
    ["HTTPS_PROXY", "http://user:hunter#2@p:1"],
    ["https_proxy", "user:hunter%2@p:1"],
    ["HTTPS_PROXY", "http://user:12#hunter@p:1"],
    ["HTTPS_PROXY", "http://user:12/hunter@p:1"],
    ["HTTPS_PROXY", "ftp://user:hunter@p:1"],
  ])("in %s as %s stops the start, without showing the password", (variable, address) => {
    const start = () => provider({ type: "openai", api_key: "made-up" }, { [variable]: address });
    expect(start).toThrow(new RegExp(`^${variable} is not a proxy's address(?!.*hunter)`));
  });

  it("relays plain HTTP, with its own credentials", async () => {
    const proxy = await upstream(json({ via: "proxy" }));
    const env = { http_proxy: proxy.url.replace("//", "//user:word@") };
    const reply = await send(provider({ type: "openai", base_url: "http://provider.invalid/v1" }, env));
    expect(reply.text).toBe('{"via":"proxy"}');
    expect(proxy.requests).toMatchObject([
      {
        url: "http://provider.invalid/v1/chat/completions",
        headers: { host: "provider.invalid", "proxy-authorization": `Basic ${btoa("user:word")}` },
      },
    ]);
  });

  it("is used by the built command too, whose bundle holds only a part of undici", async () => {
    const proxy = await upstream(json({ choices: [{ message: { content: "via proxy" } }] }));
    const settings = {
      admin_key: "made-up-admin-key",
      providers: { own: { type: "openai-compatible", base_url: "http://provider.invalid/v1" } },
      models: { own: { channels: [{ provider: "own" }] } },
    };
    const gateway = await spawnGateway(settings, { env: { http_proxy: proxy.url } });
    onTestFinished(() => gateway.stop());
    const reply = await fetch(`${gateway.url}/v1/chat/completions`, {
      method: "POST",
      headers: { "x-api-key": settings.admin_key },
      body: JSON.stringify({ model: "own", messages: [{ role: "user", content: "Hello" }] }),
    });
    expect(await reply.text()).toContain("via proxy");
  }, 60_000);

  it.each([
    [{ type: "openai" }, "chat", "api.openai.com"],
    [{ type: "anthropic" }, "messages", "api.anthropic.com"],
    [{ type: "gemini" }, "gemini", "generativelanguage.googleapis.com"],
    [{ type: "bedrock", region: "eu-west-1" }, "messages", "bedrock-runtime.eu-west-1.amazonaws.com"],
    [{ type: "vertex" }, "gemini", "aiplatform.googleapis.com"],
    [{ type: "vertex", location: "eu" }, "gemini", "aiplatform.eu.rep.googleapis.com"],
    [{ type: "vertex", location: "us-east5" }, "gemini", "us-east5-aiplatform.googleapis.com"],
  ])("is asked for a tunnel to the default host of %j, and never sees the key", async (settings, format, host) => {
    const proxy = await upstream();
    const tunnels = [];
    proxy.server.on("connect", ({ url, headers }, socket) => {
      tunnels.push({ url, headers });
      socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    });
    const { error } = await send(provider({ ...settings, api_key: "made-up" }, { HTTPS_PROXY: proxy.url }), { format });
    expect(error.code).toBe("upstream_unreachable");
    expect(error.message).toContain("the proxy refused, with status 403");
    expect(tunnels).toMatchObject([{ url: `${host}:443` }]);
    expect(JSON.stringify(tunnels)).not.toContain("made-up");
  });

  it("that refuses the password of a plain call is named as the cause", async () => {
    const proxy = await upstream(json({}, 407));
    const settings = { type: "openai-compatible", base_url: "http://provider.invalid/v1" };
    const { error } = await send(provider(settings, { HTTP_PROXY: proxy.url }));
    expect(error).toMatchObject({ code: "upstream_unreachable", message: expect.stringContaining("user or password") });
  });

  it("that never opens the tunnel meets the connect time-out", async () => {
    const proxy = await upstream();
    proxy.server.on("connect", () => {});
    const settings = { type: "openai", base_url: "https://provider.invalid", timeouts: { connect: 0.05 } };
    const { error } = await send(provider(settings, { HTTPS_PROXY: proxy.url }));
    expect(error).toMatchObject({ code: "upstream_unreachable", message: expect.stringContaining("took too long") });
  });
});
