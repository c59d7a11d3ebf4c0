import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Database } from "./database.ts";
import { Repeater } from "./repeat.ts";

export interface Pulse {
  everyMs: number;
  deadAfterMs: number;
}

const DEFAULT_PULSE: Pulse = { everyMs: 1_000, deadAfterMs: 10_000 };
const SQLITE_SWEEP_EVERY_MS = 60 * 60_000;
/** How long a gateway must have run steadily before it removes the rows of the dead that it has reclaimed. */
const STEADY_BEFORE_REMOVING_MS = 30 * 60_000;
// The database's clock, which all gateways share.
const POSTGRES_NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;

type Reclaim = (deadIds: string[]) => Promise<unknown>;

/** This server's place among those that use the database. Work in progress carries `id`, so that it can be reclaimed. */
export class Gateways {
  readonly id = randomUUID();
  readonly #database: Database;
  readonly #pulse: Pulse;
  readonly #reclaimers: { reclaim: Reclaim; done: Set<string> }[] = [];
  readonly #chores: Repeater[] = [];
  #lastBeatAt = 0;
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
    // Apart, so that a slow reclaim cannot make this gateway look dead.
    if (!isAlone) gateways.#chores.push(new Repeater(pulse.everyMs, () => gateways.#beat(), onError));
    gateways.#chores.push(
      new Repeater(isAlone ? SQLITE_SWEEP_EVERY_MS : pulse.everyMs, () => gateways.#sweep(), onError),
    );
    return gateways;
  }

  /** The servers that have stopped or fallen silent. */
  async dead(): Promise<string[]> {
    const { deadAfterMs } = this.#pulse;
    const canJudge = () => this.#database.engine === "postgres" && this.#steadyFor() >= deadAfterMs;
    const rows = await this.#database.query
      .selectFrom("gateways")
      .select(["id", "seen_at"])
      .where("id", "!=", this.id)
      .where("seen_at", "<=", canJudge() ? sql<number>`${POSTGRES_NOW} - ${deadAfterMs}` : 0)
      .execute();
    // The query may itself have waited out an outage.
    return rows.filter(({ seen_at }) => seen_at === 0 || canJudge()).map(({ id }) => id);
  }

  /** Calls `reclaim` for the dead, now and whenever more die. Several gateways may call theirs for the same ids. */
  onDead(reclaim: Reclaim): Promise<void> {
    this.#reclaimers.push({ reclaim, done: new Set() });
    return this.#reclaim().then(() => {});
  }

  async leave(): Promise<void> {
    await Promise.all(this.#chores.map((chore) => chore.stop()));
    await this.#database.query.updateTable("gateways").set({ seen_at: 0 }).where("id", "=", this.id).execute();
  }

  async #sweep(): Promise<void> {
    if (this.#steadySince === undefined) return;
    const dead = await this.#reclaim();
    if (dead.length === 0 || this.#steadyFor() < STEADY_BEFORE_REMOVING_MS) return;
    await this.#database.commit(dead.map((removeId) => ({ table: "gateways", removeId })));
  }

  async #beat(): Promise<void> {
    const now = this.#database.engine === "postgres" ? POSTGRES_NOW : Date.now();
    const beat = this.#database.query
      .insertInto("gateways")
      .values({ id: this.id, started_at: now, seen_at: now })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ seen_at: now }));
    try {
      // Admissions that wait for locks can take every connection of `query`.
      await this.#database.commit([beat.compile()]);
    } catch (error) {
      this.#steadySince = undefined;
      throw error;
    }
    if (this.#steadyFor() === 0) this.#steadySince = performance.now();
    this.#lastBeatAt = performance.now();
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
    const now = performance.now();
    const { everyMs, deadAfterMs } = this.#pulse;
    const isOverdue = this.#database.engine === "postgres" && now - this.#lastBeatAt > everyMs + deadAfterMs / 2;
    return this.#steadySince === undefined || isOverdue ? 0 : now - this.#steadySince;
  }
}
