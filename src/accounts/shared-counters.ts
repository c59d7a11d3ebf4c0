import type { Transaction } from "kysely";
import type { Database } from "../store/database.ts";
import type { Tables } from "../store/schema.ts";
import type { Write } from "../store/writes.ts";
import type { Verdict } from "./budget.ts";
import type { Counters, Judge } from "./counters.ts";
import type { RateWindow } from "./rate-window.ts";
import { spentSince } from "./spend.ts";

interface Job {
  run(turn: Turn): Promise<() => void>;
  reject(error: unknown): void;
}

/** Counters in PostgreSQL. All that waits for one key shares a transaction, under the lock of that key's row. */
export class SharedCounters implements Counters {
  readonly #database: Database;
  readonly #gatewayId: string;
  readonly #queues = new Map<string, Job[]>();

  constructor(database: Database, gatewayId: string) {
    this.#database = database;
    this.#gatewayId = gatewayId;
  }

  withWindow<T>(keyId: string, rule: (window: RateWindow) => T): Promise<T> {
    return this.#inTurn(keyId, async ({ window }) => rule(window));
  }

  hold(keyId: string, holdId: number, since: number, judge: Judge): Promise<Verdict> {
    return this.#inTurn(keyId, (turn) => turn.hold(this.#reservationId(holdId), since, judge));
  }

  /** Spend is read from the ledger itself. */
  charge(): void {}

  release(_keyId: string, holdId: number): Write {
    return { table: "reservations", removeId: this.#reservationId(holdId) };
  }

  reclaim(gatewayIds: string[]): Promise<unknown> {
    return this.#database.query.deleteFrom("reservations").where("gateway_id", "in", gatewayIds).execute();
  }

  #reservationId(holdId: number): string {
    return `${this.#gatewayId}:${holdId}`;
  }

  #inTurn<T>(keyId: string, task: (turn: Turn) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const job = { run: (turn: Turn) => task(turn).then((result) => () => resolve(result)), reject };
      const queue = this.#queues.get(keyId);
      if (queue) queue.push(job);
      else void this.#drain(keyId, [job]);
    });
  }

  async #drain(keyId: string, queue: Job[]): Promise<void> {
    this.#queues.set(keyId, queue);
    while (queue.length > 0) {
      let jobs: Job[] | undefined;
      const answers: (() => void)[] = [];
      try {
        await this.#database.query.transaction().execute(async (transaction) => {
          const turn = await Turn.take(transaction, keyId);
          jobs = queue.splice(0, MOST_JOBS);
          for (const job of jobs) answers.push(await job.run(turn));
          await turn.save(this.#gatewayId);
        });
        for (const answer of answers) answer();
      } catch (error) {
        for (const job of jobs ?? queue.splice(0)) job.reject(error);
      }
    }
    this.#queues.delete(keyId);
  }
}

// Keeps a turn's statement within PostgreSQL's limit on parameters.
const MOST_JOBS = 1000;

/** One key's counters, for as long as its row is locked. */
class Turn {
  readonly window: RateWindow;
  readonly #transaction: Transaction<Tables>;
  readonly #keyId: string;
  readonly #storedWindow: string;
  readonly #spentSince = new Map<number, bigint>();
  readonly #changedHolds = new Map<string, bigint>();
  #holds?: Map<string, bigint>;
  #held = 0n;

  private constructor(transaction: Transaction<Tables>, keyId: string, storedWindow: string) {
    this.window = JSON.parse(storedWindow);
    this.#transaction = transaction;
    this.#keyId = keyId;
    this.#storedWindow = storedWindow;
  }

  static async take(transaction: Transaction<Tables>, keyId: string): Promise<Turn> {
    const { seconds } = await transaction
      .insertInto("rate_windows")
      .values({ key_id: keyId, seconds: "[]" })
      .onConflict((existing) => existing.column("key_id").doUpdateSet({ key_id: keyId }))
      .returning("seconds")
      .executeTakeFirstOrThrow();
    return new Turn(transaction, keyId, seconds);
  }

  async hold(id: string, since: number, judge: Judge): Promise<Verdict> {
    // Holds are read before spend: a request that settles in between then counts twice, rather than not at all.
    this.#holds ??= await this.#readHolds();
    const spent = this.#spentSince.get(since) ?? (await this.#readSpend(since));
    const before = this.#holds.get(id) ?? 0n;
    const verdict = judge(spent, this.#held - before);
    if (verdict.hold === before) return verdict;
    this.#holds.set(id, verdict.hold);
    this.#changedHolds.set(id, verdict.hold);
    this.#held += verdict.hold - before;
    return verdict;
  }

  async save(gatewayId: string): Promise<void> {
    const seconds = JSON.stringify(this.window);
    if (seconds !== this.#storedWindow) {
      await this.#transaction.updateTable("rate_windows").set({ seconds }).where("key_id", "=", this.#keyId).execute();
    }
    if (this.#changedHolds.size === 0) return;
    await this.#transaction
      .insertInto("reservations")
      .values(
        [...this.#changedHolds].map(([id, amount]) => ({ id, key_id: this.#keyId, gateway_id: gatewayId, amount })),
      )
      .onConflict((existing) => existing.column("id").doUpdateSet(({ ref }) => ({ amount: ref("excluded.amount") })))
      .execute();
  }

  async #readHolds(): Promise<Map<string, bigint>> {
    const query = this.#transaction.selectFrom("reservations").select(["id", "amount"]);
    const rows = await query.where("key_id", "=", this.#keyId).execute();
    const holds = new Map(rows.map(({ id, amount }) => [id, BigInt(amount)]));
    for (const amount of holds.values()) this.#held += amount;
    return holds;
  }

  async #readSpend(since: number): Promise<bigint> {
    const spent = (await spentSince(this.#transaction, [this.#keyId], since)).get(this.#keyId) ?? 0n;
    this.#spentSince.set(since, spent);
    return spent;
  }
}
