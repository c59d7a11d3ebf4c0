import type { Write } from "../store/writes.ts";
import type { Verdict } from "./budget.ts";
import type { RateWindow } from "./rate-window.ts";

export type Judge = (spent: bigint, heldByOthers: bigint) => Verdict;

/** Where the running totals of each key live. The rules are passed in, and each runs with the key to itself. */
export interface Counters {
  withWindow<T>(keyId: string, rule: (window: RateWindow) => T): T | Promise<T>;
  /** Shows the judge what has been spent since a time, and replaces the hold with that of its verdict. */
  hold(keyId: string, holdId: number, since: number, judge: Judge): Verdict | Promise<Verdict>;
  /** Notes a charge that is on its way to the ledger. */
  charge(keyId: string, cost: bigint, at: number): void;
  /** Ends the hold, or returns the write that will. */
  release(keyId: string, holdId: number): Write | undefined;
}
