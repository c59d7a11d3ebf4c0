import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { confineToLoopback, json, provider, send, upstream } from "./support.ts";

confineToLoopback();

async function serving(answer, timeouts = {}) {
  const server = await upstream(answer);
  return { ...server, target: provider({ type: "openai", base_url: server.url, timeouts }) };
}

describe("a call", () => {
  it.each([10, 400_000])("sends pieces of %i bytes as one body of known length", async (size) => {
    const { target, requests } = await serving(json({ ok: true }, 429, { "Retry-After": "3" }));
    const body = [Buffer.from("é"), Buffer.alloc(size, "x")];
    expect(await send(target, { body })).toMatchObject({
      status: 429,
      headers: { "retry-after": "3" },
      text: '{"ok":true}',
    });
    expect(requests[0].body).toBe(body.join(""));
    expect(requests[0].headers["content-length"]).toBe(String(size + 2));
  });

  it("never waits for another's connection, and reuses one that is free", async () => {
    const waiting = [];
    const { target, requests } = await serving((response, _, count) => {
      waiting.push(response);
      if (count >= 50) for (const each of waiting.splice(0)) each.end();
    });
    await Promise.all(Array.from({ length: 50 }, () => send(target)));
    await sleep(5);
    await send(target);
    expect(new Set(requests.map(({ port }) => port)).size).toBe(50);
  });

  it("closes the provider's connection when aborted, and then reports nothing", async () => {
    let closed;
    const { target } = await serving((response) => {
      closed = once(response, "close");
      response.write("one");
      response.write("two");
    });
    const { seen } = send(target, {}, (call) => call.abort());
    await vi.waitUntil(() => closed);
    await closed;
    expect(seen).toEqual(["headers", "data"]);
  });

  it("is not sent if aborted while connecting", async () => {
    const { target, requests } = await serving();
    const { call, seen } = send(target);
    call.abort();
    await target.close();
    expect([seen, requests]).toEqual([[], []]);
  });

  it("finishes although its provider is closed, which then takes no more", async () => {
    const { target } = await serving((response) => setTimeout(() => response.end("late"), 30));
    const running = send(target);
    await target.close();
    expect(await running).toMatchObject({ text: "late", error: undefined });
    expect((await send(target)).error.code).toBe("upstream_unreachable");
  });
});

describe("a whole reply outlasts the server's closing of the connection", () => {
  async function closingAfter(status, headers, body) {
    const { target, server } = await serving((response) => {
      const { socket } = response;
      response.writeHead(status, headers).end(body, () => socket.end());
    });
    const closed = once(server, "connection").then(([socket]) => once(socket, "close"));
    return { target, closed: closed.then(() => sleep(20)) };
  }

  it.each([
    [200, { "content-length": 4 }, "text"],
    [200, { "transfer-encoding": "chunked" }, "text"],
    [200, { "content-length": 0 }, ""],
    [204, {}, ""],
  ])("while its call is paused: %i %j", async (status, headers, text) => {
    const { target, closed } = await closingAfter(status, headers, text);
    const sending = send(target);
    sending.call.pause();
    await Promise.race([closed, sleep(200)]);
    sending.call.resume();
    expect(await sending).toMatchObject({ text, error: undefined });
  });

  it("while its stream is not yet read", async () => {
    const { target, closed } = await closingAfter(200, { "content-length": 40_000 }, Buffer.alloc(40_000));
    const { body } = await target.request({ format: "chat", method: "GET", path: "/files/a/content", credential: 0 });
    await closed;
    expect(await buffer(body)).toHaveLength(40_000);
  });
});

describe("a failure", () => {
  it("to connect names the provider, and not its address", async () => {
    const { target, server } = await serving();
    await new Promise((resolve) => server.close(resolve));
    const { error } = await send(target);
    expect(error).toMatchObject({ status: 502, code: "upstream_unreachable", retryable: true });
    expect(error.message).toBe('Provider "main" could not be reached: it refused the connection.');
    expect(error.details.cause.code).toBe("ECONNREFUSED");
  });

  it("of TLS counts as not sent", async () => {
    const { url } = await upstream();
    const { error } = await send(provider({ type: "openai", base_url: url.replace("http", "https") }));
    expect(error).toMatchObject({ code: "upstream_unreachable", message: expect.stringContaining("secure") });
  });

  it("is a redirect, which is not followed", async () => {
    const elsewhere = await upstream();
    const { target } = await serving(json({}, 307, { location: elsewhere.url }));
    const { error, status } = await send(target);
    expect([error.code, status, elsewhere.requests]).toEqual(["upstream_unreachable", undefined, []]);
  });

  it("in mid-answer is an interruption", async () => {
    const { target } = await serving((response) => response.write("half", () => response.destroy()));
    expect(await send(target)).toMatchObject({ text: "half", error: { status: 502, code: "upstream_interrupted" } });
  });

  it("in the handler is not blamed on the provider", async () => {
    const { target } = await serving();
    const sending = send(target, {}, () => JSON.parse("{"));
    expect((await sending).error.code).toBe("internal_error");
    expect(sending.seen).toEqual(["headers", "data", "error"]);
  });

  it.each([{ headers: { "anthropic-beta": "a\r\nb" } }, { credential: 7 }])(
    "found at once is still reported later, and not after an abort: %j",
    async (call) => {
      const { target } = await serving();
      const [kept, aborted] = [send(target, call), send(target, call)];
      aborted.call.abort();
      expect(kept.seen).toEqual([]);
      await kept;
      expect([kept.seen, aborted.seen]).toEqual([["error"], []]);
    },
  );
});

describe("time-outs", () => {
  it("tell a silent start from a stalled answer, and spare a paused call", async () => {
    const silent = await serving(() => {}, { first_byte: 0.05 });
    const stalled = await serving((response) => response.write("a"), { idle: 0.05 });
    let held;
    const slowReader = await serving(
      (response) => {
        held = response;
        response.write("a");
      },
      { idle: 0.05 },
    );

    const paused = send(slowReader.target, {}, (call, count) => count === 1 && call.pause());
    await vi.waitUntil(() => paused.seen.includes("data"));
    const [first, second] = await Promise.all([send(silent.target), send(stalled.target)]);
    const timeout = { status: 504, code: "upstream_timeout", retryable: false };
    expect(first.error).toMatchObject({ ...timeout, message: expect.stringContaining("timeouts.first_byte") });
    expect(second.error).toMatchObject({ ...timeout, message: expect.stringContaining("timeouts.idle") });

    await new Promise((resolve) => held.end("b", resolve));
    await sleep(20);
    expect(paused.seen).toEqual(["headers", "data"]);
    paused.call.resume();
    expect(await paused).toMatchObject({ text: "ab", error: undefined });
  });
});

describe("a kept connection", () => {
  const dropSecond = (response, _, count) => (count === 2 ? response.destroy() : response.end("fine"));

  it("that the server has closed is replaced", async () => {
    const { target, server, requests } = await serving();
    for (let round = 0; round < 10; round++) {
      expect((await send(target)).status).toBe(200);
      await sleep(2);
      server.closeIdleConnections();
    }
    expect(requests).toHaveLength(10);
  });

  it.each([
    ["after lying idle is tried again", 5000, { text: "fine" }, 3],
    ["while in steady use is not", 0, { error: { code: "upstream_interrupted" } }, 2],
  ])("that closes under a request %s", async (_, idleMs, outcome, requestCount) => {
    let now = 1000;
    vi.spyOn(performance, "now").mockImplementation(() => now);
    const { target, requests } = await serving(dropSecond);
    await send(target);
    await sleep(5);
    now += idleMs;
    expect(await send(target)).toMatchObject(outcome);
    expect(requests).toHaveLength(requestCount);
  });

  it("that closes once the provider has had time to work is not tried again", async () => {
    let now = 1000;
    vi.spyOn(performance, "now").mockImplementation(() => now);
    const { target, requests } = await serving((...args) => {
      now += 2000;
      dropSecond(...args);
    });
    await send(target);
    await sleep(5);
    now += 5000;
    expect((await send(target)).error.code).toBe("upstream_interrupted");
    expect(requests).toHaveLength(2);
  });
});
