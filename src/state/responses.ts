import { sql } from "kysely";
import { LRUCache } from "lru-cache";
import { type JsonObject, parseObject } from "../conversation/json.ts";
import type { Gateway } from "../exchange/gateway.ts";
import type { ResponseRow } from "../store/areas/responses.ts";
import type { Database } from "../store/database.ts";
import { idAt, inputItemId, isResponseId, responseOfInputItem } from "./ids.ts";
import type { ItemFinder } from "./items.ts";
import { readItems, readSetup, type Share, type Step, stepOf, unpackResponse } from "./rows.ts";

const CACHE_BYTES = 64 * 2 ** 20;
/** Roughly what a turn's objects take beyond their text. */
const STEP_OVERHEAD = 1024;
const DAY_MS = 86_400_000;

/** What must be read afresh each time, since another gateway can change it. */
type Standing = Pick<ResponseRow, "id" | "status" | "channel" | "provider_id" | "setup">;

/** Reads stored responses. Every method that takes a key finds only what is that key's, and neither deleted nor expired. */
export class Responses {
  readonly #gateway: Gateway;
  readonly #database: Database;
  readonly #steps = new LRUCache<string, Step>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ size }) => size + STEP_OVERHEAD,
  });

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    this.#database = gateway.accounts.database;
  }

  /** Every id that sorts before this one has expired. */
  get oldestId(): string {
    return idAt(Date.now() - this.#gateway.settings.responses.retention_days * DAY_MS);
  }

  async standing(keyId: string, id: string): Promise<Standing | undefined> {
    if (!isResponseId(id)) return undefined;
    const columns = ["id", "status", "channel", "provider_id", "setup"] as const;
    return this.#readable(keyId).select(columns).where("id", "=", id).executeTakeFirst();
  }

  async retrieve(keyId: string, id: string): Promise<JsonObject | undefined> {
    const row = await this.#readable(keyId).selectAll().where("id", "=", id).executeTakeFirst();
    if (!row) return undefined;
    const members: JsonObject = {};
    for (const [name, share] of Object.entries(readSetup(row).shares ?? {})) {
      if (name !== "declared") members[name] = await this.sharedValue(share);
    }
    return unpackResponse(row, members);
  }

  async input(keyId: string, id: string): Promise<JsonObject[] | undefined> {
    const row = await this.#readable(keyId).select("input").where("id", "=", id).executeTakeFirst();
    return row && readItems(row.input);
  }

  async sharedValue([digest, id]: Share): Promise<unknown> {
    const row = await this.#database.query
      .selectFrom("responses")
      .select("shared")
      .where("id", "=", id)
      .executeTakeFirst();
    return row && parseObject(row.shared)?.[digest];
  }

  /** Reports each item that has one of these ids. Where a server has repeated an id, the latest item counts. */
  async findItems(keyId: string, ids: readonly string[], found: ItemFinder): Promise<void> {
    const places = await this.#readable(keyId)
      .innerJoin("response_items as items", "items.response_id", "responses.id")
      .select(({ fn }) => fn.max("response_id").as("holder"))
      .where("items.id", "in", ids)
      .groupBy("items.id")
      .execute();
    const wanted = new Set<unknown>(ids);
    const askers = new Set(ids.flatMap((id) => responseOfInputItem(id) ?? []));
    for (const id of [...new Set([...places.map(({ holder }) => holder), ...askers])].sort()) {
      const row = await this.#readable(keyId).select(["input", "output"]).where("id", "=", id).executeTakeFirst();
      if (!row) continue;
      for (const [index, item] of readItems(row.input).entries()) {
        const itemId = inputItemId(id, item, index);
        if (wanted.has(itemId)) found(itemId, item);
      }
      for (const item of readItems(row.output)) if (wanted.has(item.id)) found(String(item.id), item);
    }
  }

  /** A finished response and its ancestors, oldest first. Undefined if it has been erased. */
  async chain(id: string): Promise<Step[] | undefined> {
    const steps: Step[] = [];
    let loaded: Map<string, Step> | undefined;
    for (let next: string | null = id; next; ) {
      let step: Step | undefined = loaded?.get(next) ?? this.#steps.get(next);
      if (!step) {
        // Where turns alternate between gateways, only the latest is missing here.
        loaded = await this.#load(next, steps.length < 4 ? 1 : Number.MAX_SAFE_INTEGER);
        step = loaded.get(next);
      }
      if (!step) return undefined;
      steps.push(step);
      next = step.parentId;
    }
    return steps.reverse();
  }

  remember(step: Step): void {
    this.#steps.set(step.id, step);
  }

  forget(id: string): void {
    this.#steps.delete(id);
  }

  /** False if there was nothing to delete. The content stays until the eraser takes it. */
  async markDeleted(keyId: string, id: string): Promise<boolean> {
    if (!(await this.standing(keyId, id))) return false;
    const update = this.#database.query.updateTable("responses").set({ is_deleted: 1 }).where("id", "=", id);
    await this.#database.commit([update.compile()]);
    return true;
  }

  #readable(keyId: string) {
    return this.#database.query
      .selectFrom("responses")
      .where("key_id", "=", keyId)
      .where("is_deleted", "=", 0)
      .where("responses.id", ">=", this.oldestId);
  }

  async #load(id: string, most: number): Promise<Map<string, Step>> {
    const { rows } = await sql<ResponseRow>`
      with recursive chain (id, parent_id, depth) as (
        select id, parent_id, cast(1 as bigint) from responses where id = ${id}
        union all
        select responses.id, responses.parent_id, depth + 1
        from chain join responses on responses.id = chain.parent_id where depth < ${most})
      select responses.id, responses.parent_id, status, setup, input, output
      from chain join responses on responses.id = chain.id`.execute(this.#database.query);
    const steps = rows.map((row) => stepOf(row));
    for (const step of steps) this.remember(step);
    return new Map(steps.map((step) => [step.id, step]));
  }
}
