import { afterEach, expect, test, vi } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { clientOf, refusalOf, rowsOf, watchModel } from "./support.ts";

const stack = useGateway();
const responses = () => clientOf(stack).responses;
const model = MODELS.responses;
const say = (input, previous = undefined) => responses().create({ model, input, previous_response_id: previous?.id });
const isOnDisk = async ({ id }) => (await rowsOf(stack.server, "responses")).some((row) => row.id === id);
const deletions = () => stack.sim.requests.filter(({ method }) => method === "DELETE");

afterEach(() => vi.useRealTimers());

test("a deleted response is unreadable at once, and erased everywhere with its last descendant", async () => {
  const root = await say("root");
  const child = await say("child", root);
  await responses().delete(root.id);
  expect((await refusalOf(responses().retrieve(root.id))).status).toBe(404);
  expect((await refusalOf(responses().delete(root.id))).status).toBe(404);
  expect((await refusalOf(say("again", root))).code).toBe("previous_response_not_found");
  expect((await refusalOf(say([{ id: root.output.at(-1).id }]))).status).toBe(404);
  expect(deletions()).toEqual([]);

  const { lastRead } = watchModel(stack.sim);
  await responses().create({ model: MODELS.gemini, input: "more", previous_response_id: child.id, store: false });
  expect(lastRead()).toContain("root");
  await responses().delete(child.id);
  expect([await isOnDisk(root), await isOnDisk(child)]).toEqual([false, false]);
  expect(await rowsOf(stack.server, "response_items")).toEqual([]);
  await vi.waitFor(() => expect(deletions().map(({ status }) => status)).toEqual([200, 200]));
});

test("a parent that is deleted while its child runs stays for the child", async () => {
  const root = await say("root");
  stack.sim.inject({ type: "stall", at: "headers", ms: 200 });
  const running = say("child", root);
  await vi.waitFor(() => expect(stack.sim.requests).toHaveLength(2));
  await responses().delete(root.id);
  const { lastRead } = watchModel(stack.sim);
  await responses().create({ model: MODELS.chat, input: "more", previous_response_id: (await running).id });
  expect(lastRead()).toMatch(/root.*child.*more/);
});

test("a provider that fails to delete its copy is asked again", async () => {
  const { id } = await say("Hi");
  stack.sim.inject({ type: "status", status: 503 });
  await responses().delete(id);
  await vi.waitFor(() => expect(deletions()).toHaveLength(1));
  await stack.server.state.sweep();
  await vi.waitFor(async () => expect(await rowsOf(stack.server, "provider_copies")).toEqual([]));
  expect(deletions().map(({ status }) => status)).toEqual([503, 200]);
});

test("a response expires after thirty days, and is erased when its chain has", async () => {
  const passDays = (days) => vi.setSystemTime(Date.now() + days * 86_400_000);
  const root = await say("root");
  passDays(20);
  const child = await say("child", root);
  passDays(11);
  await stack.server.state.sweep();
  expect((await refusalOf(say("again", root))).code).toBe("previous_response_not_found");
  expect((await responses().retrieve(child.id)).id).toBe(child.id);
  expect(await isOnDisk(root)).toBe(true);
  passDays(20);
  await stack.server.state.sweep();
  expect(await rowsOf(stack.server, "responses")).toEqual([]);
});
