import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Database } from "./database.ts";
import { Repeater } from "./repeat.ts";

export interface Pulse {
  everyMs: number;
  deadAfterMs: number;
}

const DEFAULT_PULSE: Pulse = { everyMs: 1_000, deadAfterMs: 10_000 };
const FORGET_AFTER_MS = 60 * 60_000;
// The database's clock, which all gateways share.
const POSTGRES_NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;

type Reclaim = (deadIds: string[]) => Promise<unknown>;

/** This server's place among those that use the database. Work in progress carries `id`, so that it can be reclaimed. */
export class Gateways {
  readonly id = randomUUID();
  readonly #database: Database;
  readonly #pulse: Pulse;
  readonly #reclaimers: { reclaim: Reclaim; done: Set<string> }[] = [];
  #heart?: Repeater;
  /** Since when every heartbeat has arrived. After an outage, all gateways look dead until they have had time to beat. */
  #steadySince?: number;

  private constructor(database: Database, pulse: Pulse) {
    this.#database = database;
    this.#pulse = pulse;
  }

  static async join(database: Database, onError: (error: unknown) => void, pulse = DEFAULT_PULSE): Promise<Gateways> {
    const gateways = new Gateways(database, pulse);
    // The lock on a SQLite file proves that every earlier server is gone, so it needs no heartbeat.
    const isAlone = database.engine === "sqlite";
    if (isAlone) await database.query.updateTable("gateways").set({ seen_at: 0 }).execute();
    await gateways.#beat();
    gateways.#heart = new Repeater(isAlone ? FORGET_AFTER_MS : pulse.everyMs, () => gateways.#tick(), onError);
    return gateways;
  }

  /** The servers that have stopped or fallen silent. */
  async dead(): Promise<string[]> {
    const { deadAfterMs } = this.#pulse;
    const canJudge = this.#database.engine === "postgres" && this.#steadyFor() >= deadAfterMs;
    const rows = await this.#database.query
      .selectFrom("gateways")
      .select("id")
      .where("id", "!=", this.id)
      .where("seen_at", "<=", canJudge ? sql<number>`${POSTGRES_NOW} - ${deadAfterMs}` : 0)
      .execute();
    return rows.map(({ id }) => id);
  }

  /** Calls `reclaim` for the dead, now and whenever more die. Several gateways may call theirs for the same ids. */
  onDead(reclaim: Reclaim): Promise<void> {
    this.#reclaimers.push({ reclaim, done: new Set() });
    return this.#reclaim().then(() => {});
  }

  async leave(): Promise<void> {
    await this.#heart?.stop();
    await this.#database.query.updateTable("gateways").set({ seen_at: 0 }).where("id", "=", this.id).execute();
  }

  async #tick(): Promise<void> {
    await this.#beat();
    const dead = await this.#reclaim();
    if (dead.length === 0 || this.#steadyFor() < FORGET_AFTER_MS / 2) return;
    await this.#database.commit(dead.map((removeId) => ({ table: "gateways", removeId })));
  }

  async #beat(): Promise<void> {
    const steadySince = this.#steadySince;
    const started = performance.now();
    const isShared = this.#database.engine === "postgres";
    const now = isShared ? POSTGRES_NOW : Date.now();
    try {
      await this.#database.query
        .insertInto("gateways")
        .values({ id: this.id, started_at: now, seen_at: now })
        .onConflict((conflict) => conflict.column("id").doUpdateSet({ seen_at: now }))
        .execute();
    } catch (error) {
      this.#steadySince = undefined;
      throw error;
    }
    const wasStalled = performance.now() - started > this.#pulse.deadAfterMs / 2;
    this.#steadySince = wasStalled || steadySince === undefined ? performance.now() : steadySince;
  }

  async #reclaim(): Promise<string[]> {
    const dead = await this.dead();
    for (const reclaimer of this.#reclaimers) {
      const news = dead.filter((id) => !reclaimer.done.has(id));
      if (news.length > 0) await reclaimer.reclaim(news);
      reclaimer.done = new Set(dead);
    }
    return dead;
  }

  #steadyFor(): number {
    return this.#steadySince === undefined ? 0 : performance.now() - this.#steadySince;
  }
}
