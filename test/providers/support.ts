import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterEach, beforeEach, expect, onTestFinished, vi } from "vitest";
import { createProviders } from "../../src/providers/index.ts";
import { settingsSchema } from "../../src/settings/schema.ts";

/** Gives each test an empty environment and home, and fails it if anything tries to connect beyond loopback. */
export function confineToLoopback() {
  const connect = Socket.prototype.connect;
  let strays = [];
  beforeEach(() => {
    strays = [];
    for (const name of Object.keys(process.env)) if (!/^(VITEST|TMPDIR)/.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv("HOME", temporaryFolder());
    vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
    vi.stubEnv("METADATA_SERVER_DETECTION", "none");
    vi.spyOn(Socket.prototype, "connect").mockImplementation(function (...args) {
      const { host } = args.flat()[0];
      if (host === "127.0.0.1") return connect.apply(this, args);
      strays.push(host);
      throw new Error(`Refused to connect to ${host}.`);
    });
  });
  afterEach(() => {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
    expect(strays).toEqual([]);
  });
}

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "dragoman-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function temporaryFile(content) {
  const file = join(temporaryFolder(), "file");
  writeFileSync(file, content);
  return file;
}

export function json(body, status = 200, headers = {}) {
  return (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** Listens on loopback until the test ends, and gives the address. */
export async function listen(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A server that records each request, then lets `answer` deal with it. */
export async function upstream(answer = json({})) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method, url, headers, socket } = incoming;
    const request = { method, url, headers, body: body.toString(), port: socket.remotePort };
    requests.push(request);
    answer(response, request, requests.length);
  });
  return { url: await listen(server), requests, server };
}

export function provider(settings, env = {}) {
  const made = createProviders(settingsSchema.parse({ providers: { main: settings } }), env).get("main");
  onTestFinished(() => void made.close());
  return made;
}

const PLAIN_CALL = { format: "chat", operation: "generate", model: "m", stream: false, credential: 0, body: "{}" };

/** Sends a call. The promise has the running call as `call`, and each callback's name so far as `seen`. */
export function send(target, call = {}, onData = () => {}) {
  const seen = [];
  const chunks = [];
  const reply = {};
  let running;
  const finished = new Promise((resolve) => {
    const finish = (name, error) => {
      seen.push(name);
      resolve({ ...reply, error, text: Buffer.concat(chunks).toString() });
    };
    running = target.send(
      { ...PLAIN_CALL, ...call },
      {
        onHeaders(status, headers) {
          seen.push("headers");
          Object.assign(reply, { status, headers });
        },
        onData(chunk) {
          seen.push("data");
          chunks.push(chunk);
          onData(running, chunks.length);
        },
        onEnd: () => finish("end"),
        onError: (error) => finish("error", error),
      },
    );
  });
  return Object.assign(finished, { call: running, seen });
}

const MEANINGFUL = /^(authorization|api-key|x-api-key|x-goog-(api-key|user-project)|anthropic-.*|content-type)$/;

/** What a provider acts on in a request, without the headers in which an SDK describes itself. */
export function essence({ method, url, headers, body }) {
  const meaningful = Object.entries(headers).filter(([name]) => MEANINGFUL.test(name));
  return { method, url, headers: Object.fromEntries(meaningful), body: JSON.parse(body) };
}

/** Expects the last two requests, one from a vendor's SDK and one from a provider, to mean the same. */
export function expectSameRequests({ requests }, view = essence) {
  expect(requests).toHaveLength(2);
  expect(view(requests[1])).toEqual(view(requests[0]));
}

/** A Messages call as Anthropic's current SDK would make it. */
export function claudeCall(body, { operation = "generate", betas } = {}) {
  const headers = { "anthropic-version": "2026-10-21", "anthropic-beta": betas?.join(",") };
  return {
    format: "messages",
    operation,
    model: body.model,
    stream: !!body.stream,
    headers,
    body: JSON.stringify(body),
  };
}
