import { expect, test, vi } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { answersTo, clientOf, collect, refusalOf, rowsOf, TOOLS, UPSTREAMS, user, watchModel } from "./support.ts";

const stack = useGateway();

test.each(UPSTREAMS)("a conversation carries a tool loop on a %s upstream", async (_format, model) => {
  const { responses, conversations } = clientOf(stack);
  const { lastRead } = watchModel(stack.sim);
  const { id } = await conversations.create({ items: [{ role: "developer", content: "Be kind." }] });
  const first = await responses.create({ model, conversation: id, input: "Weather?", tools: TOOLS });
  const second = await responses.create({ model, conversation: { id }, input: answersTo(first), tools: TOOLS });
  expect(second.conversation).toEqual({ id });
  expect(stack.sent.conversation).toBeUndefined();
  const items = await collect(conversations.items.list(id, { order: "asc", limit: 2 }));
  expect(items.slice(2)).toMatchObject([...first.output, ...answersTo(first), ...second.output]);

  stack.sim.forget();
  await responses.create({ model, previous_response_id: second.id, input: answersTo(second), tools: TOOLS });
  expect(lastRead()).toMatch(/Be kind.*Weather/);
});

test("conversations and their items are read, changed and deleted", async () => {
  const { conversations, responses } = clientOf(stack);
  const created = await conversations.create({ metadata: { topic: "one" }, items: [user("a"), user("b")] });
  const { id } = created;
  expect(await conversations.retrieve(id)).toEqual(created);
  await conversations.update(id, { metadata: { topic: "two" } });
  expect(await conversations.retrieve(id)).toMatchObject({ object: "conversation", metadata: { topic: "two" } });
  const [added] = (await conversations.items.create(id, { items: [user("c")] })).data;
  expect(await conversations.items.retrieve(added.id, { conversation_id: id })).toEqual(added);
  const texts = async () =>
    (await collect(conversations.items.list(id, { limit: 1 }))).map(({ content }) => content[0].text);
  expect(await texts()).toEqual(["c", "b", "a"]);
  await conversations.items.delete(added.id, { conversation_id: id });
  await responses.create({ model: MODELS.chat, conversation: id, input: "unstored", store: false });
  expect(await texts()).toEqual(["b", "a"]);
  expect(await conversations.delete(id)).toEqual({ id, object: "conversation.deleted", deleted: true });
  expect((await refusalOf(conversations.retrieve(id))).status).toBe(404);
});

test("a conversation that is deleted while a response runs keeps nothing", async () => {
  const { conversations, responses } = clientOf(stack);
  const { id } = await conversations.create();
  stack.sim.inject({ type: "stall", at: "headers", ms: 200 });
  const running = responses.create({ model: MODELS.chat, conversation: id, input: "Hi" });
  await vi.waitFor(() => expect(stack.sim.requests).toHaveLength(1));
  await conversations.delete(id);
  await running;
  expect((await rowsOf(stack.server, "conversation_items")).filter((row) => row.conversation_id === id)).toEqual([]);
});

test("bad input is refused by name", async () => {
  const { conversations, responses } = clientOf(stack);
  const both = { model: MODELS.chat, input: "Hi", conversation: "conv_1", previous_response_id: "resp_1" };
  expect((await refusalOf(conversations.create({ items: Array(21).fill(user("a")) }))).param).toBe("items");
  expect((await refusalOf(conversations.create({ items: [{ role: "nobody" }] }))).param).toBe("items[0].role");
  expect((await refusalOf(conversations.create({ metadata: { count: 1 } }))).param).toBe("metadata.count");
  expect((await refusalOf(responses.create(both))).param).toBe("conversation");
});
