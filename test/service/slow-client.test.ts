import { once } from "node:events";
import { createServer, request } from "node:http";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { ADMIN_KEY, startGateway } from "../support/gateway.ts";
import { call, FORMATS, requestFor } from "./calls.ts";
import { eventually } from "./support.ts";

const MEGABYTE = 2 ** 20;
const event = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
const PIECE = event({ content: "word ".repeat(10_000) });

/** Writes as fast as it is read: as many pieces as the model's name says. */
const floods = [];
const provider = createServer(async (incoming, response) => {
  const pieces = Number(JSON.parse((await incoming.toArray()).join("")).model);
  const flood = { written: 0, response };
  floods.push(flood);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let count = 0; count < pieces; count++) {
    flood.written += PIECE.length;
    if (!response.write(PIECE)) await once(response, "drain");
  }
  response.end(`${event({}, "stop")}data: [DONE]\n\n`);
});

let server;
beforeAll(async () => {
  await once(provider.listen(0, "127.0.0.1"), "listening");
  const answering = (pieces) => ({ channels: [{ provider: "flood", model: String(pieces) }] });
  server = await startGateway({
    providers: { flood: { type: "openai-compatible", base_url: `http://127.0.0.1:${provider.address().port}/v1` } },
    models: { short: answering(1), long: answering(300), endless: answering(1e9) },
    limits: { max_stall_seconds: 1 },
  });
});
afterAll(async () => {
  await server.stop();
  provider.close();
});

async function unread(format, model, stream = true) {
  const { path, body, ...options } = requestFor(format, { model, key: ADMIN_KEY, stream });
  const [response] = await once(
    request(server.url + path, options)
      .on("error", () => {})
      .end(body),
    "response",
  );
  return response.on("error", () => {});
}

it("stops reading the provider for a client that has stopped, serves others meanwhile, and drops it", async () => {
  const ended = [];
  server.gateway.observers.push(({ entry }) => entry.model === "endless" && ended.push(entry.status));
  await Promise.all(FORMATS.map((format) => unread(format, "endless")));
  const stalled = [...floods];
  expect((await call(server.url, "chat", { model: "short", key: ADMIN_KEY, stream: true })).isAnswered).toBe(true);
  await eventually(() => expect(ended).toEqual([499, 499, 499, 499]));
  await eventually(() => expect(stalled.every(({ response }) => response.closed)).toBe(true));
  // Nearly all of this lies in the system's socket buffers.
  for (const { written } of stalled) expect(written).toBeLessThan(40 * MEGABYTE);
});

it("goes on when the client reads again", async () => {
  const response = await unread("chat", "long");
  await vi.waitUntil(() => floods.at(-1).response.writableNeedDrain, { interval: 20, timeout: 10_000 });
  const text = Buffer.concat(await response.toArray()).toString();
  expect([text.split("word ").length - 1, text.endsWith("[DONE]\n\n")]).toEqual([3_000_000, true]);
});

it("drops a client that leaves a finished reply unread", async () => {
  const key = { authorization: `Bearer ${ADMIN_KEY}` };
  const metrics = async () => (await fetch(`${server.url}/metrics`, { headers: key })).text();
  await unread("messages", "long", false);
  expect(await metrics()).not.toContain("dragoman_buffered_bytes 0");
  await eventually(async () => expect(await metrics()).toContain("dragoman_buffered_bytes 0"));
});
