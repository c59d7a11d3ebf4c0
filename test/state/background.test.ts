import { describe, expect, test, vi } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { clientOf, collect, expectNumbered, REQUIRED_KEYS, refusalOf, rowsOf, UPSTREAMS } from "./support.ts";

const stack = useGateway();
const responses = () => clientOf(stack).responses;
const ended = (id) =>
  vi.waitFor(async () => {
    const response = await responses().retrieve(id);
    expect(response.status).not.toBe("in_progress");
    return response;
  }, 10_000);

describe.each(UPSTREAMS)("on a %s upstream", (_format, model) => {
  const request = { model, input: "Hi", background: true };

  test("a run is queued, polled and then continued", async () => {
    const queued = await responses().create(request);
    expect(queued).toMatchObject({ status: "queued", background: true, output: [] });
    expect(Object.keys(queued)).toEqual(expect.arrayContaining(REQUIRED_KEYS));
    const done = await ended(queued.id);
    expect(done).toMatchObject({ status: "completed", background: true, created_at: queued.created_at });
    expect(done.output_text).toContain("You said");
    expect(stack.sent.background).toBeUndefined();
    expect(await responses().cancel(queued.id)).toMatchObject({ status: "completed" });
    expect((await responses().create({ model, input: "More", previous_response_id: done.id })).status).toBe(
      "completed",
    );
    expect(await rowsOf(stack.server, "response_runs")).toEqual([]);
  });

  test.each([true, false])("a stream outlives its client, and resumes anywhere (store: %s)", async (store) => {
    stack.sim.inject({ type: "pace", ms: 3 });
    const seen = [];
    for await (const event of await responses().create({ ...request, stream: true, store })) {
      if (seen.push(event) === 5) break;
    }
    const { id } = seen[0].response;
    const events = [...seen, ...(await collect(responses().retrieve(id, { stream: true, starting_after: 4 })))];
    expectNumbered(events);
    expect(events.slice(0, 3).map(({ response }) => response.status)).toEqual(["queued", "queued", "in_progress"]);
    expect(events.at(-1).type).toBe("response.completed");
    const again = await collect(responses().retrieve(id, { stream: true, starting_after: 6 }));
    expect(events.slice(7)).toMatchObject(again);
    expect((await responses().stream({ response_id: id }).finalResponse()).output_text).toContain("You said");
    expect(await collect(responses().retrieve(id, { stream: true, starting_after: 9999 }))).toEqual([]);
    expect((await rowsOf(stack.server, "response_events")).some((row) => row.response_id === id)).toBe(store);
    expect(stack.sim.requests).toHaveLength(1);
  });

  test("cancelling stops the provider, ends the stream, and charges what was used", async () => {
    const { key, id: keyId } = await stack.newKey();
    const own = clientOf(stack, key).responses;
    stack.sim.inject({ type: "stall" });
    const events = [];
    for await (const event of await own.create({ ...request, stream: true })) {
      if (events.push(event) !== 4) continue;
      const { id } = events[0].response;
      expect((await own.retrieve(id)).status).toBe("in_progress");
      for (const _ of [1, 2]) expect((await own.cancel(id)).status).toBe("cancelled");
    }
    expectNumbered(events);
    expect(events.at(-1).response.status).toBe("cancelled");
    await vi.waitFor(() => expect(stack.sim.requests[0].hungUp).toBe(true));
    expect((await (await stack.fetch(`/admin/keys/${keyId}`)).json()).spent_usd).toBeGreaterThan(0);
  });

  test("a provider's refusal makes the run fail", async () => {
    stack.sim.inject({ type: "status", status: 400, message: "No such thing." });
    const failed = await ended((await responses().create(request)).id);
    expect(failed).toMatchObject({ status: "failed", error: { message: expect.stringContaining("No such thing.") } });
  });
});

test("what can be refused at once is refused by the create call, and leaves nothing", async () => {
  const request = { model: MODELS.messages, input: "Hi", background: true };
  const poor = clientOf(stack, (await stack.newKey({ budget_usd: 0.000001 })).key).responses;
  const slow = clientOf(stack, (await stack.newKey({ rpm: 1 })).key).responses;
  await slow.create({ ...request, background: false });
  const before = await rowsOf(stack.server, "responses");
  expect((await refusalOf(responses().create({ ...request, model: "nothing" }))).code).toBe("model_not_found");
  expect((await refusalOf(responses().create({ ...request, top_logprobs: 2 }))).code).toBe("unsupported_parameter");
  expect((await refusalOf(poor.create(request))).status).toBe(402);
  expect((await refusalOf(slow.create(request))).status).toBe(429);
  expect(await rowsOf(stack.server, "responses")).toHaveLength(before.length);
});

test("deleting a run does not cancel it, and it is erased once it has ended", async () => {
  stack.sim.inject({ type: "stall", ms: 300 });
  const { id } = await responses().create({ model: MODELS.chat, input: "Hi", background: true });
  const early = await refusalOf(responses().create({ model: MODELS.chat, input: "Hi", previous_response_id: id }));
  expect(early.message).toContain("still running");
  await responses().delete(id);
  expect((await refusalOf(responses().retrieve(id))).status).toBe(404);
  await vi.waitFor(() => expect(stack.server.gateway.inFlight.size).toBe(0), 10_000);
  expect(stack.sim.requests[0].hungUp).toBe(false);
  await stack.server.state.sweep();
  expect((await rowsOf(stack.server, "responses")).map((row) => row.id)).not.toContain(id);
});

test("a foreground response is neither cancelled nor streamed again", async () => {
  const { id } = await responses().create({ model: MODELS.chat, input: "Hi" });
  expect((await refusalOf(responses().cancel(id))).status).toBe(400);
  expect((await refusalOf(responses().retrieve(id, { stream: true }))).status).toBe(400);
});
