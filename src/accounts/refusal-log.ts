import type { GatewayError } from "../conversation/errors.ts";
import { noUsage } from "../conversation/usage.ts";
import type { Database } from "../store/database.ts";
import type { Key } from "./key.ts";
import { type EntryHead, rowOfEntry } from "./ledger-entry.ts";

/** Rows are never deleted, so a client that keeps retrying must not be able to fill the disk. */
const MOST_A_MINUTE = 20;

/** Puts requests that were turned away in the ledger, at no cost, so that an operator can see why. */
export class RefusalLog {
  readonly #database: Database;
  readonly #countsByKey = new Map<string, number>();
  #minute = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  record(key: Key, head: EntryHead, model: string, error: GatewayError): void {
    const at = Date.now();
    if (error.status >= 500 || !this.#hasRoom(key.id, at)) return;
    const unserved = { usage: noUsage(), cost: 0n, durationMs: 0, attempts: [], adjustments: [] };
    const row = rowOfEntry(key.id, { at, model, status: error.status, error, ...head, ...unserved });
    // Nothing is owed, so a row that cannot be written is not worth another try.
    this.#database.commit([{ table: "ledger", row }]).catch(() => {});
  }

  #hasRoom(keyId: string, now: number): boolean {
    const minute = Math.floor(now / 60_000);
    if (minute !== this.#minute) this.#countsByKey.clear();
    this.#minute = minute;
    const count = (this.#countsByKey.get(keyId) ?? 0) + 1;
    this.#countsByKey.set(keyId, count);
    return count <= MOST_A_MINUTE;
  }
}
