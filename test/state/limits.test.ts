import { expect, test } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";
import { clientOf, openSocket, refusalOf, user } from "./support.ts";

const stack = useGateway(() => ({ limits: { max_body_mb: 0.1 } }));
const model = MODELS.chat;
const large = user("word ".repeat(12_000));
const tooLarge = { status: 400, code: "context_length_exceeded" };

test("a conversation, or references into it, cannot add more than a body holds", async () => {
  const { conversations, responses } = clientOf(stack);
  const { id } = await conversations.create({ items: [large] });
  await responses.create({ model, conversation: id, input: "Hi", store: false });
  await conversations.items.create(id, { items: [large] });
  const references = (await conversations.items.list(id)).data.map(({ id }) => ({ id }));
  await responses.create({ model, input: references.slice(1) });
  expect(await refusalOf(responses.create({ model, conversation: id, input: "Hi" }))).toMatchObject(tooLarge);
  expect(await refusalOf(responses.create({ model, input: references }))).toMatchObject(tooLarge);
  const twice = await refusalOf(responses.create({ model, input: [references[0], references[0]] }));
  expect(twice.message).toContain("Duplicate item");
});

test("nor can a chain of warm-ups, which no model's window limits", async () => {
  const { ask } = await openSocket(stack);
  const warmUp = (previous) => ask({ model, generate: false, input: [large], previous_response_id: previous?.id });
  const { status, error } = await warmUp(await warmUp(await warmUp()));
  expect({ status, code: error.code }).toEqual(tooLarge);
});
