// Every real provider is behind TLS. This runs the built command against the simulator behind a certificate of its own.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import OpenAI from "openai";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { spawnGateway, temporaryFolder } from "../support/process.ts";

const folder = temporaryFolder();
const [key, cert] = [join(folder, "key.pem"), join(folder, "cert.pem")];
const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:provider.invalid"];
const make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject];
execFileSync("openssl", make, { stdio: "pipe" });

const joinTo = (port, socket) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
async function portOf(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

const sim = await startSimulator();
const identity = { key: readFileSync(key), cert: readFileSync(cert) };
const tlsPort = await portOf(createTlsServer(identity, (socket) => joinTo(Number(new URL(sim.url).port), socket)));

/** What the proxy was asked for. Every tunnel leads to the simulator, whatever host it names. */
const tunnels = [];
const proxyPort = await portOf(
  createHttpServer().on("connect", ({ url, headers }, socket) => {
    tunnels.push({ url, headers });
    if (headers["proxy-authorization"] !== `Basic ${btoa("user:word")}`) return socket.end("HTTP/1.1 407 No\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    joinTo(tlsPort, socket);
  }),
);

beforeEach(() => {
  sim.reset();
  tunnels.length = 0;
});
afterAll(async () => {
  await sim.close();
  rmSync(folder, { recursive: true });
});

const TRUST = { NODE_EXTRA_CA_CERTS: cert };
const through = (password) => ({ ...TRUST, HTTPS_PROXY: `http://user:${password}@127.0.0.1:${proxyPort}` });

/** Starts a gateway, and returns a way to stream an answer through it. */
async function askerOf(base_url, env) {
  const providers = { claude: { type: "anthropic", base_url, api_key: "made-up-provider-key" } };
  const gateway = await spawnGateway({ admin_key: "made-up-admin-key-for-tls", providers }, { env });
  onTestFinished(() => gateway.stop());
  const client = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: "made-up-admin-key-for-tls", maxRetries: 0 });
  const request = { model: "claude-sonnet-5", messages: [{ role: "user", content: "Hi" }] };
  return () => client.chat.completions.stream(request).finalContent();
}

test("a provider is reached over TLS", async () => {
  const ask = await askerOf(`https://127.0.0.1:${tlsPort}`, TRUST);
  sim.script(["Secure."]);
  expect(await ask()).toBe("Secure.");
});

test("a proxy carries one tunnel for two calls, and is not shown the provider's key", async () => {
  const ask = await askerOf("https://provider.invalid", through("word"));
  sim.script(() => "Tunnelled.");
  expect([await ask(), await ask()]).toEqual(["Tunnelled.", "Tunnelled."]);
  expect(tunnels.map(({ url }) => url)).toEqual(["provider.invalid:443"]);
  expect(JSON.stringify(tunnels)).not.toContain("made-up-provider-key");
  expect(sim.requests[0].headers).not.toHaveProperty("proxy-authorization");
});

test.each([
  ["an unknown certificate", `https://127.0.0.1:${tlsPort}`, {}, /no secure connection/],
  ["another host's certificate", "https://other.invalid", through("word"), /no secure connection/],
  ["a wrong password for the proxy", "https://provider.invalid", through("wrong"), /proxy/],
])("with %s, nothing is sent and the error says why", async (_case, url, env, cause) => {
  const ask = await askerOf(url, env);
  await expect(ask()).rejects.toMatchObject({
    status: 503,
    code: "all_channels_failed",
    message: expect.stringMatching(cause),
  });
  expect(sim.requests).toEqual([]);
});
