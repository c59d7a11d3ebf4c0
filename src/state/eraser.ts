import { type Kysely, sql } from "kysely";
import type { Gateway } from "../exchange/gateway.ts";
import { accountOf, type Channel } from "../routing/served-model.ts";
import type { ResponseRow, ResponseTables } from "../store/areas/responses.ts";
import { coalesced } from "../store/coalesced.ts";
import type { Database } from "../store/database.ts";
import type { Tables } from "../store/schema.ts";
import type { Write } from "../store/writes.ts";
import { idAt } from "./ids.ts";
import type { Responses } from "./responses.ts";
import { itemIdsOf, readItems, readSetup } from "./rows.ts";

const ROWS_AT_ONCE = 100;
const COPIES_AT_ONCE = 8;
const PROVIDER_PATIENCE_MS = 10_000;
/** Providers keep a response for about a month, so asking for much longer achieves nothing. */
const GIVE_UP_AFTER_MS = 90 * 86_400_000;

/** Erases deleted and expired responses, here and at their providers, once nothing continues from them. */
export class Eraser {
  readonly #gateway: Gateway;
  readonly #database: Database;
  readonly #responses: Responses;
  readonly #stopping = new AbortController();
  readonly #tellProviders = coalesced(() => this.#deleteCopies());
  readonly #onError: (error: unknown) => void;
  #telling?: Promise<void>;

  constructor(gateway: Gateway, responses: Responses, onError: (error: unknown) => void) {
    this.#gateway = gateway;
    this.#database = gateway.accounts.database;
    this.#responses = responses;
    this.#onError = onError;
  }

  /** Erases those of the responses that may go, then each ancestor that was kept only for them. */
  async erase(candidates: readonly string[]): Promise<void> {
    let hasCopies = false;
    for (let ids = candidates; ids.length > 0 && !this.#stopping.signal.aborted; ) {
      const rows = await this.#unneeded(this.#database.query)
        .select(["id", "parent_id", "channel", "provider_id", "setup", "output"])
        .where("id", "in", ids)
        .where((row) => row.or([row("is_deleted", "=", 1), row("id", "<", this.#responses.oldestId)]))
        .execute();
      await this.#database.commit(rows.flatMap((row) => this.#erasure(row)));
      for (const { id } of rows) this.#responses.forget(id);
      hasCopies ||= rows.some((row) => row.provider_id);
      ids = rows.flatMap((row) => row.parent_id ?? []);
    }
    if (hasCopies) this.#telling = this.#tellProviders().catch(this.#onError);
  }

  async sweep(): Promise<void> {
    const unneeded = this.#unneeded(this.#database.reader).select("id").orderBy("id").limit(ROWS_AT_ONCE);
    const due = [unneeded.where("is_deleted", "=", sql.lit(1)), unneeded.where("id", "<", this.#responses.oldestId)];
    for (const query of (await this.#database.isEmpty("responses")) ? [] : due) {
      for (let after: string | undefined = ""; after !== undefined && !this.#stopping.signal.aborted; ) {
        const rows: { id: string }[] = await query.where("id", ">", after).execute();
        await this.erase(rows.map(({ id }) => id));
        after = rows[ROWS_AT_ONCE - 1]?.id;
      }
    }
    this.#telling = this.#tellProviders().catch(this.#onError);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#telling;
  }

  #unneeded(database: Kysely<Tables>) {
    return database.selectFrom("responses").where(sql<boolean>`
      not exists (select 1 from responses as child where child.parent_id = responses.id)
      and responses.id not in (
        select id from response_runs union select parent_id from response_runs where parent_id is not null)`);
  }

  #erasure(row: Pick<ResponseRow, "id" | "channel" | "provider_id" | "setup" | "output">): Write[] {
    const { query } = this.#database;
    const { id, channel, provider_id } = row;
    const ofResponse = (table: "response_items" | "response_events") =>
      query.deleteFrom(table).where("response_id", "=", id);
    const itemIds = itemIdsOf(readItems(row.output)).concat(readSetup(row).inputIds ?? []);
    const writes: Write[] = [
      { table: "responses", removeId: id },
      ofResponse("response_events").compile(),
      ...itemIds.map((item) => ofResponse("response_items").where("id", "=", item).compile()),
    ];
    if (!channel || !provider_id) return writes;
    const copy = query.insertInto("provider_copies").values({ id, channel, provider_id });
    return [...writes, copy.onConflict((conflict) => conflict.doNothing()).compile()];
  }

  /** A channel that fails is left alone until the next sweep. */
  async #deleteCopies(): Promise<void> {
    if (await this.#database.isEmpty("provider_copies")) return;
    // SQL has no empty list.
    const failing = new Set([""]);
    const pending = this.#database.reader.selectFrom("provider_copies").selectAll().orderBy("id").limit(COPIES_AT_ONCE);
    for (let after: string | undefined = ""; after !== undefined && !this.#stopping.signal.aborted; ) {
      const next = pending.where("id", ">", after).where("channel", "not in", [...failing]);
      const copies: ResponseTables["provider_copies"][] = await next.execute();
      const removals = await Promise.all(
        copies.map(async (copy): Promise<Write[]> => {
          const isSettled = (await this.#deleteCopy(copy)) || copy.id < idAt(Date.now() - GIVE_UP_AFTER_MS);
          if (!isSettled) failing.add(copy.channel);
          return isSettled ? [{ table: "provider_copies", removeId: copy.id }] : [];
        }),
      );
      await this.#database.commit(removals.flat());
      after = copies[COPIES_AT_ONCE - 1]?.id;
    }
  }

  /** False if it is worth asking again later. */
  async #deleteCopy({ channel: channelId, provider_id }: ResponseTables["provider_copies"]): Promise<boolean> {
    const channel = this.#channelOf(channelId);
    if (!channel) return false;
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    const timer = setTimeout(abort, PROVIDER_PATIENCE_MS);
    this.#stopping.signal.addEventListener("abort", abort);
    try {
      const { status, body } = await channel.provider.request({
        format: "responses",
        method: "DELETE",
        path: `/responses/${encodeURIComponent(provider_id)}`,
        credential: channel.credential,
        signal: attempt.signal,
      });
      body.on("error", () => {}).resume();
      return status < 500 && status !== 401 && status !== 408 && status !== 429;
    } catch {
      return false;
    } finally {
      clearTimeout(timer);
      this.#stopping.signal.removeEventListener("abort", abort);
    }
  }

  /** Any channel on the same account will do, since the model may no longer be served. */
  #channelOf(id: string): Channel | undefined {
    const { router } = this.#gateway;
    const [provider, , ...model] = id.split("/");
    const unlisted = router.find([provider, ...model].join("/"))?.model ?? [];
    const account = accountOf(id);
    return router
      .list()
      .concat(unlisted)
      .flatMap(({ channels }) => channels)
      .find((channel) => channel.account === account);
  }
}
