import type { Database } from "../store/database.ts";
import type { Verdict } from "./budget.ts";
import type { Counters, Judge } from "./counters.ts";
import type { RateWindow } from "./rate-window.ts";
import type { Recorder } from "./recorder.ts";
import { spentSince } from "./spend.ts";

interface Balance {
  /** When `spent` counts from. Absent until it has been read from the ledger. */
  since?: number;
  spent: bigint;
  charges: number;
  reading?: Promise<void>;
  holds: Map<number, bigint>;
  held: bigint;
}

/** Counters in memory, for the only server of a SQLite file. */
export class LocalCounters implements Counters {
  readonly #database: Database;
  readonly #recorder: Recorder;
  readonly #windows = new Map<string, RateWindow>();
  readonly #balances = new Map<string, Balance>();

  constructor(database: Database, recorder: Recorder) {
    this.#database = database;
    this.#recorder = recorder;
  }

  withWindow<T>(keyId: string, rule: (window: RateWindow) => T): T {
    const window = this.#windows.get(keyId) ?? [];
    this.#windows.set(keyId, window);
    return rule(window);
  }

  hold(keyId: string, holdId: number, since: number, judge: Judge): Verdict | Promise<Verdict> {
    const balance = this.#balances.get(keyId) ?? this.#newBalance(keyId);
    if (balance.since !== since) {
      balance.reading ??= this.#read(keyId, balance, since).finally(() => {
        balance.reading = undefined;
      });
      return balance.reading.then(() => this.hold(keyId, holdId, since, judge));
    }
    const heldByOthers = balance.held - (balance.holds.get(holdId) ?? 0n);
    const verdict = judge(balance.spent, heldByOthers);
    balance.holds.set(holdId, verdict.hold);
    balance.held = heldByOthers + verdict.hold;
    return verdict;
  }

  charge(keyId: string, cost: bigint, at: number): void {
    const balance = this.#balances.get(keyId);
    if (!balance) return;
    balance.charges++;
    if (at >= (balance.since ?? 0)) balance.spent += cost;
  }

  release(keyId: string, holdId: number): undefined {
    const balance = this.#balances.get(keyId);
    if (!balance) return;
    balance.held -= balance.holds.get(holdId) ?? 0n;
    balance.holds.delete(holdId);
  }

  #newBalance(keyId: string): Balance {
    const balance = { since: undefined, spent: 0n, charges: 0, reading: undefined, holds: new Map(), held: 0n };
    this.#balances.set(keyId, balance);
    return balance;
  }

  /** A charge that arrives during the reading may or may not be in it, so the reading is then repeated. */
  async #read(keyId: string, balance: Balance, since: number): Promise<void> {
    for (;;) {
      const { charges } = balance;
      await this.#recorder.caughtUp();
      const spent = await spentSince(this.#database.query, [keyId], since);
      if (balance.charges !== charges) continue;
      balance.spent = spent.get(keyId) ?? 0n;
      balance.since = since;
      return;
    }
  }
}
