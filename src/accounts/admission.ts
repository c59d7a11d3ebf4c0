import type { Pricing } from "../catalog/pricing.ts";
import { databaseUnavailable } from "../conversation/errors.ts";
import type { Write } from "../store/writes.ts";
import { type Demand, judge, type Verdict } from "./budget.ts";
import type { Counters } from "./counters.ts";
import type { Key } from "./key.ts";
import { type LedgerEntry, rowOfEntry } from "./ledger-entry.ts";
import { periodStart } from "./periods.ts";
import { correctTokens } from "./rate-window.ts";
import type { Recorder } from "./recorder.ts";
import { budgetReserved, budgetSpent, cancelled, unpricedModel } from "./refusals.ts";
import type { WaitingRoom } from "./waiting-room.ts";

export interface Reservation extends Demand {
  pricing: Pricing | undefined;
  isCancelled?: () => boolean;
}

/** The output limit to send, which may be lower than the one asked for. */
export interface Allowance {
  outputTokens: number;
}

/** What every admission works with. */
export interface Books {
  counters: Counters;
  recorder: Recorder;
  waitingRoom: WaitingRoom;
  budgetWaitMs: number;
  onError(error: unknown): void;
}

let lastHoldId = 0;

/** One request's leave to run. It ends with `settle` or `release`; once it has ended, `release` does nothing. */
export class Admission {
  readonly key: Key;
  readonly #books: Books;
  readonly #admittedAt: number;
  readonly #countedTokens: number;
  #holdId = 0;
  #hasEnded = false;
  #settlement?: Promise<void>;

  constructor(books: Books, key: Key, admittedAt: number, countedTokens: number) {
    this.key = key;
    this.#books = books;
    this.#admittedAt = admittedAt;
    this.#countedTokens = countedTokens;
  }

  get hasBudget(): boolean {
    return this.key.budget !== undefined;
  }

  /** Holds the most that the request can cost, in place of any earlier hold. */
  reserve(reservation: Reservation): Allowance | Promise<Allowance> {
    const { budget, limits } = this.key;
    if (budget === undefined) return reservation;
    const { pricing } = reservation;
    if (!pricing) throw unpricedModel();
    if (this.#hasEnded) throw cancelled();
    this.#holdId ||= ++lastHoldId;
    const ask = () =>
      this.#books.counters.hold(
        this.key.id,
        this.#holdId,
        periodStart(limits.budgetPeriod ?? "total", Date.now()),
        (spent, heldByOthers) => judge(pricing, reservation, budget - spent, heldByOthers),
      );
    const verdict = ask();
    if (verdict instanceof Promise || verdict.outcome === "blocked") return this.#await(verdict, ask, reservation);
    return this.#allowance(verdict);
  }

  /**
   * Charges the key, in one transaction with the extra writes. Only the first call counts. It rejects if the extra
   * writes are refused or the database stays away, and the charge is then made without them as soon as it can be.
   */
  settle(entry: LedgerEntry, extraWrites?: readonly Write[]): Promise<void> {
    if (this.#settlement) return this.#settlement;
    const row = rowOfEntry(this.key.id, entry);
    this.#books.counters.charge(this.key.id, row.cost, row.at);
    this.#end(row.input + row.cache_read + row.cache_write_5m + row.cache_write_1h + row.output);
    this.#settlement = this.#releaseWith([{ table: "ledger", row }], entry.id, extraWrites);
    return this.#settlement;
  }

  /** Ends a request that has nothing to record. */
  release(): void {
    if (this.#hasEnded) return;
    this.#end(0);
    this.#releaseHold();
  }

  async #await(first: Verdict | Promise<Verdict>, ask: () => Verdict | Promise<Verdict>, reservation: Reservation) {
    const deadline = performance.now() + this.#books.budgetWaitMs;
    for (let answer = first; ; answer = ask()) {
      const verdict = await orUnavailable(answer).finally(() => {
        // The hold may have been placed after the request's end released it.
        if (this.#hasEnded) this.#releaseHold();
      });
      if (this.#hasEnded) throw cancelled();
      if (verdict.outcome !== "blocked") return this.#allowance(verdict);
      if (performance.now() >= deadline) throw budgetReserved();
      await this.#books.waitingRoom.wait(this.key.id);
      if (this.#hasEnded || reservation.isCancelled?.()) throw cancelled();
    }
  }

  #allowance(verdict: Exclude<Verdict, { outcome: "blocked" }>): Allowance {
    if (verdict.outcome === "granted") return verdict;
    throw budgetSpent(this.key, verdict.left, verdict.needed);
  }

  #end(tokens: number): void {
    const difference = tokens - (this.#hasEnded ? 0 : this.#countedTokens);
    this.#hasEnded = true;
    if (this.key.limits.tpm === undefined || difference === 0) return;
    const correction = this.#books.counters.withWindow(this.key.id, (window) =>
      correctTokens(window, this.#admittedAt, difference, Date.now()),
    );
    if (correction instanceof Promise) correction.catch(this.#books.onError);
  }

  #releaseHold(): void {
    // The recorder reports its own failures, and keeps trying.
    if (this.#holdId !== 0) this.#releaseWith([]).catch(() => {});
  }

  #releaseWith(writes: Write[], requestId?: string, extraWrites?: readonly Write[]): Promise<void> {
    const { counters, recorder, waitingRoom } = this.#books;
    const removal = this.#holdId === 0 ? undefined : counters.release(this.key.id, this.#holdId);
    if (removal) {
      return recorder.record([...writes, removal], requestId, extraWrites).then(() => waitingRoom.wake(this.key.id));
    }
    waitingRoom.wake(this.key.id);
    return recorder.record(writes, requestId, extraWrites);
  }
}

export async function orUnavailable<T>(answer: T | Promise<T>): Promise<T> {
  try {
    return await answer;
  } catch (error) {
    throw databaseUnavailable(error);
  }
}
