import { describe, expect, test, vi } from "vitest";
import { chat, claude, gemini, streamed } from "./requests.ts";
import { useSimulator } from "./support.ts";

const sim = useSimulator();
const read = async (request) => (await sim.send(...request)).text();

test("a status comes in each provider's envelope, for as many requests as asked", async () => {
  sim.inject({ type: "status", status: 429, retryAfter: 7 }, { times: 3 });
  const response = await sim.send(...chat());
  expect(response.headers.get("retry-after")).toBe("7");
  expect(await response.json()).toMatchObject({ error: { code: "rate_limit_exceeded" } });
  expect(await sim.post(...claude())).toMatchObject({ type: "error", error: { type: "rate_limit_error" } });
  expect(await sim.post(...gemini())).toMatchObject({
    error: { status: "RESOURCE_EXHAUSTED", details: [{ retryDelay: "7s" }] },
  });
  await sim.post(...chat());
  expect(sim.requests.map(({ status }) => status)).toEqual([429, 429, 429, 200]);
  expect(sim.refusals()).toEqual([]);
});

test("a predicate picks the requests that fail", async () => {
  sim.inject({ type: "error" }, { when: ({ format }) => format === "messages" });
  for (const request of [claude(), chat(), claude()]) await sim.post(...request);
  expect(sim.requests.map(({ status }) => status)).toEqual([529, 200, 529]);
});

describe.each(Object.entries(streamed))("a %s stream", (_, request) => {
  const finished = /\[DONE]|response.completed|message_stop|finishReason/;

  test("fails before or after content", async () => {
    sim.inject({ type: "error", at: "start" });
    sim.inject({ type: "error", at: "end" });
    const [early, late] = [await read(request), await read(request)];
    expect(early).not.toContain("You said");
    expect(late).toMatch(/You said.*overloaded/is);
    expect(early).toMatch(/overloaded/i);
    expect(early + late).not.toMatch(finished);
  });

  test("is cut cleanly, reset or garbled", async () => {
    sim.inject({ type: "cut" });
    expect(await read(request)).not.toMatch(finished);
    sim.inject({ type: "cut", reset: true });
    await expect(read(request)).rejects.toThrow();
    sim.inject({ type: "garbage" });
    expect(await read(request)).toContain("data: <html>");
    expect(sim.requests.some(({ hungUp }) => hungUp)).toBe(false);
  });

  test("stalls, then goes on", async () => {
    sim.inject({ type: "stall", ms: 1 });
    expect(await read(request)).toMatch(finished);
  });
});

test.each(["headers", "middle"])("a client that leaves a stall at the %s is noticed", async (at) => {
  sim.inject({ type: "stall", at });
  const leaving = new AbortController();
  const reply = sim.send(...streamed.chat, {}, { signal: leaving.signal }).then((response) => response.text());
  await vi.waitFor(() => expect(sim.requests[0].status).toBe(at === "headers" ? 0 : 200));
  leaving.abort();
  await expect(reply).rejects.toThrow();
  await vi.waitFor(() => expect(sim.requests[0].hungUp).toBe(true));
});
