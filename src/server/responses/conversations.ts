import type { FastifyInstance, HTTPMethods } from "fastify";
import * as z from "zod/mini";
import type { Key } from "../../accounts/key.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { admitFree } from "../../exchange/admit.ts";
import { anyObject, check, Reading } from "../../formats/reading.ts";
import { InputItems } from "../../formats/responses/read-items.ts";
import { Toolbox } from "../../formats/responses/read-tools.ts";
import { readPageRequest } from "../../state/paging.ts";
import { dereference } from "../../state/references.ts";
import type { Services } from "../services.ts";
import { type KeyedCall, keyedRoute } from "./keyed-route.ts";

const metadata = z.nullable(
  z
    .record(z.string().check(z.maxLength(64)), z.string().check(z.maxLength(512)))
    .check(z.refine((pairs) => Object.keys(pairs).length <= 16, "can hold 16 pairs at most")),
);
const items = z.array(anyObject).check(z.maxLength(20, "can hold 20 items at most"));
const creation = z.object({ metadata: z.optional(metadata), items: z.nullish(items) });
const update = z.object({ metadata });
const addition = z.object({ items });

export function conversationRoutes(app: FastifyInstance, services: Services): void {
  const { gateway, state } = services;
  const { conversations } = state;
  const route = keyedRoute(app, services);
  const owned = (
    method: HTTPMethods,
    path: string,
    handle: (call: KeyedCall, found: JsonObject) => Promise<JsonObject>,
  ) =>
    route(method, `/v1/conversations/:id${path}`, async (call) =>
      handle(call, await conversations.retrieve(call.key.id, call.id)),
    );
  /** What is stored counts against the rate limit. A malformed item is refused, or every later response would fail. */
  const accepted = async (key: Key, given: JsonObject[]) => {
    await admitFree(gateway, key);
    const input = await dereference(state, key.id, given);
    const reading = new Reading();
    const reader = new InputItems(reading, new Toolbox(reading));
    for (const [index, item] of input.entries()) reader.read(item, `items[${index}]`);
    return input;
  };

  route("POST", "/v1/conversations", async ({ key, readBody }) => {
    const fields = check(creation, await readBody(), "");
    return conversations.create(key.id, fields.metadata ?? {}, await accepted(key, fields.items ?? []));
  });
  owned("GET", "", async (_call, conversation) => conversation);
  owned("POST", "", async ({ id, readBody }, conversation) => {
    const metadata = check(update, await readBody(), "").metadata ?? {};
    await conversations.setMetadata(id, metadata);
    return { ...conversation, metadata };
  });
  owned("DELETE", "", async ({ id }) => {
    await conversations.delete(id);
    return { id, object: "conversation.deleted", deleted: true };
  });
  owned("POST", "/items", async ({ key, id, readBody }) =>
    conversations.add(id, await accepted(key, check(addition, await readBody(), "").items)),
  );
  owned("GET", "/items", ({ id, query }) => conversations.page(id, readPageRequest(query)));
  owned("GET", "/items/:itemId", ({ id, itemId }) => conversations.retrieveItem(id, itemId));
  owned("DELETE", "/items/:itemId", async ({ id, itemId }, conversation) => {
    await conversations.deleteItem(id, itemId);
    return conversation;
  });
}
