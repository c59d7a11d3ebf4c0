import { describe, expect, test } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { clientOf, collect, openSocket, refusalOf, UPSTREAMS, user } from "./support.ts";

const stack = useGateway();

describe.each(UPSTREAMS)("on a %s upstream", (_format, model) => {
  test("a second key gets the answer for an unknown id on every route and frame", async () => {
    const owner = clientOf(stack, (await stack.newKey()).key);
    const { key } = await stack.newKey();
    const { responses, conversations } = clientOf(stack, key);
    const run = async (store) =>
      (await collect(owner.responses.create({ model, input: "secret", background: true, stream: true, store }))).at(-1);
    const [{ response }, { response: unstored }] = [await run(true), await run(false)];
    const conversation = (await owner.conversations.create({ items: [user("secret")] })).id;
    const [[kept], [asked]] = [
      (await owner.conversations.items.list(conversation)).data,
      (await owner.responses.inputItems.list(response.id)).data,
    ];
    const mine = (await conversations.create()).id;
    const socket = await openSocket(stack, key);
    const calls = stack.sim.requests.length;

    const generate = (fields) => [
      () => responses.create({ model, input: "Hi", ...fields }),
      () => responses.compact({ model, input: "Hi", ...fields }),
      () => responses.inputTokens.count({ model, input: "Hi", ...fields }),
      async () => Promise.reject(await socket.ask({ model, input: "Hi", ...fields })),
      async () => Promise.reject(await socket.ask({ model, input: "Hi", generate: false, ...fields })),
    ];
    const onResponse = (id) => [
      () => responses.retrieve(id),
      () => responses.retrieve(id, { stream: true }),
      () => responses.cancel(id),
      () => responses.delete(id),
      () => responses.inputItems.list(id),
      ...generate({ previous_response_id: id }),
    ];
    const onItem = (id) => [
      ...generate({ input: [{ type: "item_reference", id }] }),
      ...generate({ input: [{ id }] }),
      ...generate({ input: [{ type: "image_generation_call", id }] }),
      () => conversations.items.create(mine, { items: [{ id }] }),
      () => conversations.items.retrieve(id, { conversation_id: mine }),
    ];
    const onConversation = (id) => [
      () => conversations.retrieve(id),
      () => conversations.update(id, { metadata: {} }),
      () => conversations.delete(id),
      () => conversations.items.list(id),
      () => conversations.items.create(id, { items: [user("Hi")] }),
      () => conversations.items.retrieve(kept.id, { conversation_id: id }),
      () => conversations.items.delete(kept.id, { conversation_id: id }),
      ...generate({ conversation: id }),
    ];
    const answers = async (attempts, id) => {
      const found = [];
      for (const attempt of attempts(id)) {
        const { status, error } = await refusalOf(attempt());
        expect(error.code).toMatch(/not_found$/);
        found.push([status, error.message.replace(id, "")]);
      }
      return found;
    };
    for (const [attempts, ...ids] of [
      [onResponse, response.id, unstored.id],
      [onItem, response.output.at(-1).id, asked.id, kept.id],
      [onConversation, conversation],
    ]) {
      const unknown = await answers(attempts, "resp_unknown");
      for (const id of ids) expect(await answers(attempts, id)).toEqual(unknown);
    }
    expect(stack.sim.requests).toHaveLength(calls);
    expect((await owner.responses.retrieve(response.id)).status).toBe("completed");
    expect((await owner.conversations.items.list(conversation)).data).toEqual([kept]);
    socket.socket.close();
  });
});

test("no id that the provider would look up reaches it", async () => {
  const model = MODELS.responses;
  const first = await clientOf(stack).responses.create({ model, input: "secret" });
  const [reasoning, message] = first.output;
  const { responses } = clientOf(stack, (await stack.newKey()).key);
  await responses.create({
    model,
    input: [user("Hi"), { type: "reasoning", id: reasoning.id, summary: [] }, message, user("Go on")],
    prompt_cache_options: { comparison_response_id: "resp_of_another" },
  });
  for (const id of [reasoning.id, message.id, "resp_of_another"]) expect(JSON.stringify(stack.sent)).not.toContain(id);
});
