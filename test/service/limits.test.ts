import { once } from "node:events";
import { connect } from "node:net";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { WebSocket } from "ws";
import { ADMIN_KEY, MODELS } from "../support/gateway.ts";
import { errorIn, FORMATS, read, requestFor, sample } from "./calls.ts";
import { eventually, useService } from "./support.ts";

const APP = "https://app.example";
const MEGABYTE = 2 ** 20;
const stack = useService(MODELS.messages, () => ({ cors: { origins: [APP] } }));

const withLimits = (limits, work) => stack.withSettings((now) => ({ limits: { ...now.limits, ...limits } }), work);
const gauge = async (name) => sample(await (await stack.fetch("/metrics")).text(), name);
const nothingIsHeld = () => eventually(async () => expect(await gauge("dragoman_buffered_bytes")).toBe(0));

function rawRequest(format, options, sentBytes?) {
  const { path, headers, body } = requestFor(format, { model: MODELS.messages, key: ADMIN_KEY, ...options });
  const fields = Object.entries({ host: "gateway", "content-length": body.length, ...headers });
  return [`POST ${path} HTTP/1.1`, ...fields.map((field) => field.join(": ")), "", body.slice(0, sentBytes)].join(
    "\r\n",
  );
}

/** A connection of its own, on which a request, or the start of one, has been sent. */
async function rawCall(format, options?, sentBytes?) {
  const socket = connect(Number(new URL(stack.url).port), "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  socket.write(rawRequest(format, options, sentBytes));
  return socket;
}

describe.each(FORMATS)("a %s request is refused at once", (format) => {
  async function expectBusy(options, code) {
    const { status, headers, body } = await stack.call(format, options);
    expect([status, headers.get("retry-after"), errorIn(format, body).code]).toEqual([503, "1", code]);
  }

  it("past the limit on concurrent requests", () =>
    withLimits({ max_concurrent_requests: 1 }, async () => {
      stack.sim.inject({ type: "stall" });
      const running = await stack.send(format, { stream: true });
      await expectBusy({}, "too_many_requests_in_flight");
      await running.body.cancel();
      await stack.idle();
      expect((await stack.call(format)).status).toBe(200);
    }));

  it("past the limit on buffered bytes, which an abandoned upload gives back", () =>
    withLimits({ max_buffered_mb: 0.1 }, async () => {
      const text = "x".repeat(70_000);
      const upload = await rawCall(format, { text }, 60_000);
      await eventually(async () => expect(await gauge("dragoman_buffered_bytes")).toBe(60_000));
      await expectBusy({ text }, "too_many_bytes_in_flight");
      upload.destroy();
      await nothingIsHeld();
      expect((await stack.call(format, { text })).status).toBe(200);
    }));

  it("past the limit on one body", () =>
    withLimits({ max_body_mb: 0.1 }, async () => {
      const { status, body } = await stack.call(format, { text: "x".repeat(200_000) });
      expect([status, errorIn(format, body).code]).toEqual([413, "payload_too_large"]);
    }));
});

it("answers a connection past the limit with a 503, and keeps serving the others", async () => {
  stack.sim.inject({ type: "pace", ms: 20 });
  const running = await stack.send("chat", { stream: true });
  await withLimits({ max_sockets: 1 }, async () => {
    const answer = (await (await rawCall("messages")).toArray()).join("");
    expect(answer).toMatch(/^HTTP\/1.1 503.*retry-after: 1.*"type":"error".*too_many_connections/s);
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const [refusal] = await once(new WebSocket(`${stack.url}/v1/responses`, { headers }), "error");
    expect(refusal.message).toContain("503");
    expect((await read("chat", running)).isAnswered).toBe(true);
  });
});

it("keeps nothing for pipelined requests whose client leaves, and answers those whose client stays", async () => {
  stack.sim.inject({ type: "stall" });
  const leaving = await rawCall("chat", { stream: true });
  leaving.write(rawRequest("chat", { stream: true }));
  await once(leaving, "data");
  leaving.destroy();
  await stack.idle();
  await nothingIsHeld();

  const staying = await rawCall("chat");
  staying.write(rawRequest("messages", { headers: { connection: "close" } }));
  expect((await staying.toArray()).join("").match(/HTTP\/1.1 200/g)).toHaveLength(2);
});

it("streams in chunks to a client on HTTP/1.1, and without them to one on HTTP/1.0", async () => {
  const bodyOver = async (version) => {
    const socket = connect(Number(new URL(stack.url).port), "127.0.0.1").setEncoding("utf8");
    socket.write(rawRequest("chat", { stream: true, headers: { connection: "close" } }).replace("1.1", version));
    const reply = (await socket.toArray()).join("");
    return reply.slice(reply.indexOf("\r\n\r\n") + 4);
  };
  expect(await bodyOver("1.1")).toMatch(/^[\da-f]+\r\ndata: .*\[DONE\]\n\n\r\n0\r\n\r\n$/s);
  expect(await bodyOver("1.0")).toMatch(/^(?:data: .*\n\n)+data: \[DONE\]\n\n$/);
});

describe("a compressed body", () => {
  const { path, body } = requestFor("chat", { model: MODELS.messages });
  const post = (encoding, bytes) => stack.post(path, bytes, { "content-encoding": encoding });
  const block = (size, type, isLast, content) => {
    const header = Buffer.alloc(3);
    header.writeUIntLE(size * 8 + type * 2 + Number(isLast), 0, 3);
    return Buffer.concat([header, Buffer.from(content)]);
  };
  const frame = (windowLog, blocks) =>
    Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3]), ...blocks]);
  const stored = (text) => frame(21, [block(text.length, 0, true, text)]);
  const spaces = (count, size) => Array.from({ length: count }, (_, at) => block(size, 1, at === count - 1, " "));

  it("is read", async () => {
    const halves = Buffer.concat([stored(body.slice(0, 9)), stored(body.slice(9))]);
    const cases = [
      ["gzip", gzipSync(body)],
      ["br", brotliCompressSync(body)],
      ["zstd", stored(body)],
      ["zstd", halves],
    ];
    for (const [encoding, bytes] of cases) expect((await post(encoding, bytes)).status, encoding).toBe(200);
  });

  it("is refused if it is broken, swells too far, or costs too much to decode", () =>
    withLimits({ max_body_mb: 1 }, async () => {
      const cases = [
        ["gzip", gzipSync(body).subarray(0, 30), 400],
        ["zstd", stored(body).subarray(0, 30), 400],
        ["compress", body, 415],
        ["gzip", gzipSync(" ".repeat(2 * MEGABYTE)), 413],
        ["zstd", frame(17, spaces(16, 2 ** 17)), 413],
        ["zstd", frame(30, spaces(1, 1)), 400],
        ["zstd", frame(23, spaces(100_000, 1)), 400],
      ];
      for (const [encoding, bytes, status] of cases)
        expect((await post(encoding, bytes)).status, encoding).toBe(status);
      await nothingIsHeld();
    }));
});

it("finishes a stream through a reload that removes its model", async () => {
  stack.sim.inject({ type: "pace", ms: 5 });
  const running = await stack.send("responses", { stream: true });
  const onlyGemini = ({ providers }) => ({ providers: { gemini: providers.gemini } });
  await stack.withSettings(onlyGemini, async () => {
    expect((await stack.call("chat")).body.error.code).toBe("model_not_found");
    expect((await read("responses", running)).isAnswered).toBe(true);
  });
});

describe("a browser app", () => {
  const preflight = (path, origin) =>
    fetch(stack.url + path, { method: "OPTIONS", headers: { origin, "access-control-request-headers": "x-api-key" } });
  const allowed = ({ headers }) => headers.get("access-control-allow-origin");

  it.each(FORMATS)("on a listed origin can read %s replies, streams and errors", async (format) => {
    const asked = await preflight(requestFor(format, { model: "any" }).path, APP);
    expect([asked.status, asked.headers.get("access-control-allow-headers")]).toEqual([204, "x-api-key"]);
    for (const options of [{}, { stream: true }, { key: "wrong" }, { model: "unknown" }]) {
      expect(allowed(await stack.call(format, { ...options, headers: { origin: APP } }))).toBe(APP);
    }
  });

  it("gets nothing from another origin, and never the admin API", async () => {
    expect(allowed(await preflight("/v1/messages", "https://other.example"))).toBeNull();
    for (const path of ["/admin/keys", "/metrics", "/v1/../admin/keys"]) {
      expect(allowed(await stack.fetch(path, { headers: { origin: APP } }))).toBeNull();
    }
  });
});
