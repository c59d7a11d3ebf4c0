import { sql } from "kysely";
import { mintId } from "../conversation/ids.ts";
import { type JsonObject, parseObject, stringifyJson } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import { now } from "../formats/responses/response-object.ts";
import type { ResponseTables } from "../store/areas/responses.ts";
import type { Database } from "../store/database.ts";
import type { Write } from "../store/writes.ts";
import { prefixOf } from "./ids.ts";
import { type ItemFinder, listedItem } from "./items.ts";
import { listOf, type PageRequest } from "./paging.ts";
import { notFound } from "./refusals.ts";

type ConversationRow = ResponseTables["conversations"];
type ItemRow = { id: string; item: string };

const LONGEST_ITEM_ID = 256;

/** Lists of items that responses read and add to. A conversation lasts until it is deleted. */
export class Conversations {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async create(keyId: string, metadata: JsonObject, items: readonly JsonObject[]): Promise<JsonObject> {
    const row = { id: mintId("conv"), key_id: keyId, created_at: now(), metadata: stringifyJson(metadata) };
    await this.#database.commit([{ table: "conversations", row }, ...this.additions(row.id, items)]);
    return describe(row);
  }

  /** Throws a 404 unless the conversation is the key's. The methods that take no key rely on this having been called. */
  async retrieve(keyId: string, id: string, param?: string): Promise<JsonObject> {
    const row = await this.#database.query
      .selectFrom("conversations")
      .selectAll()
      .where("id", "=", id)
      .where("key_id", "=", keyId)
      .executeTakeFirst();
    if (!row) throw notFound("Conversation", id, param);
    return describe(row);
  }

  setMetadata(id: string, metadata: JsonObject): Promise<void> {
    const update = this.#database.query.updateTable("conversations").set({ metadata: stringifyJson(metadata) });
    return this.#database.commit([update.where("id", "=", id).compile()]);
  }

  delete(id: string): Promise<void> {
    return this.#database.commit([{ table: "conversations", removeId: id }, this.#removal(id).compile()]);
  }

  /** The items up to a position, with the position of the last and the size of all. `checkSize` can refuse them. */
  async read(id: string, checkSize: (bytes: number) => void, end = Number.MAX_SAFE_INTEGER) {
    const items = this.#items(id).where("position", "<=", end);
    const measure = items.clearSelect().select(sql<number | null>`cast(sum(octet_length(item)) as bigint)`.as("size"));
    checkSize((await measure.executeTakeFirst())?.size ?? 0);
    const rows = await items.orderBy("position").execute();
    return {
      items: rows.map(itemOf),
      end: rows.at(-1)?.position ?? 0,
      size: rows.reduce((size, { item }) => size + Buffer.byteLength(item), 0),
    };
  }

  async add(id: string, items: readonly JsonObject[]): Promise<JsonObject> {
    const rows = items.map(rowOf);
    await this.#database.commit(this.#insertions(id, rows));
    return listOf(rows.map(listed));
  }

  additions(id: string, items: readonly JsonObject[]): Write[] {
    return this.#insertions(id, items.map(rowOf));
  }

  async page(id: string, { limit, order, after }: PageRequest): Promise<JsonObject> {
    let query = this.#items(id).orderBy("position", order);
    if (after) {
      const { position } = await this.#item(id, after, order === "asc" ? "desc" : "asc", "after");
      query = query.where("position", order === "asc" ? ">" : "<", position);
    }
    return listOf((await query.limit(limit + 1).execute()).map(listed), limit);
  }

  async retrieveItem(id: string, itemId: string): Promise<JsonObject> {
    return listed(await this.#item(id, itemId));
  }

  async deleteItem(id: string, itemId: string): Promise<void> {
    await this.#item(id, itemId);
    await this.#database.commit([this.#removal(id).where("id", "=", itemId).compile()]);
  }

  /** Reports each item that has one of these ids, in any of the key's conversations. */
  async findItems(keyId: string, ids: readonly string[], found: ItemFinder): Promise<void> {
    const places = await this.#database.query
      .selectFrom("conversation_items as items")
      .innerJoin("conversations", "conversations.id", "items.conversation_id")
      .select(({ fn }) => ["items.id", fn.max("conversation_id").as("holder")])
      .where("items.id", "in", ids)
      .where("key_id", "=", keyId)
      .groupBy("items.id")
      .execute();
    for (const { id, holder } of places) found(id, itemOf(await this.#item(holder, id)));
  }

  #insertions(id: string, rows: readonly ItemRow[]): Write[] {
    const conversation = this.#database.query.selectFrom("conversations").select("id").where("id", "=", id);
    // The conversation may have been deleted while a response ran.
    const undoIfGone = this.#removal(id).where("conversation_id", "not in", conversation).compile();
    return [
      ...rows.map((row): Write => ({ table: "conversation_items", row: { conversation_id: id, ...row } })),
      undoIfGone,
    ];
  }

  #items(id: string) {
    return this.#database.query.selectFrom("conversation_items").selectAll().where("conversation_id", "=", id);
  }

  #removal(id: string) {
    return this.#database.query.deleteFrom("conversation_items").where("conversation_id", "=", id);
  }

  async #item(id: string, itemId: string, order: PageRequest["order"] = "desc", param?: string) {
    const row = await this.#items(id).where("id", "=", itemId).orderBy("position", order).limit(1).executeTakeFirst();
    if (!row) throw notFound("Item", itemId, param);
    return row;
  }
}

function describe({ id, created_at, metadata }: ConversationRow): JsonObject {
  return { id, object: "conversation", created_at, metadata: parseObject(metadata) };
}

/** An id that the gateway gives stays beside the item, so that the model reads the item as it was sent. */
function rowOf(item: JsonObject): ItemRow {
  return { id: asText(item.id).slice(0, LONGEST_ITEM_ID) || mintId(prefixOf(item)), item: stringifyJson(item) };
}

function itemOf({ item }: ItemRow): JsonObject {
  return parseObject(item) ?? {};
}

function listed(row: ItemRow): JsonObject {
  return listedItem(itemOf(row), row.id);
}
