import { databaseUnavailable } from "../conversation/errors.ts";
import { count } from "../conversation/usage.ts";
import type { Database } from "../store/database.ts";
import { Gateways, type Pulse } from "../store/gateways.ts";
import { Repeater } from "../store/repeat.ts";
import { Admission, type Books, orUnavailable } from "./admission.ts";
import type { Key } from "./key.ts";
import { Keys } from "./keys.ts";
import { LocalCounters } from "./local-counters.ts";
import { countRequest } from "./rate-window.ts";
import { Recorder } from "./recorder.ts";
import { RefusalLog } from "./refusal-log.ts";
import { rollUp } from "./rollups.ts";
import { SharedCounters } from "./shared-counters.ts";
import { WaitingRoom } from "./waiting-room.ts";

export interface AccountsOptions {
  /** From the settings. */
  adminKey?: string;
  /** Hears of failures in the background, which mend themselves. */
  onError(error: unknown): void;
  /** How long a request waits for other requests to give budget back. */
  budgetWaitMs?: number;
  /** How long an answer is held back for a database that cannot be written. */
  commitWaitMs?: number;
  pulse?: Pulse;
}

const REFRESH_KEYS_EVERY_MS = 250;
const ROLL_UP_EVERY_MS = 1000;

/** A server's keys, limits and ledger. */
export class Accounts {
  readonly database: Database;
  readonly keys: Keys;
  readonly gateways: Gateways;
  readonly refusals: RefusalLog;
  /** The admin key, if this start made it. It cannot be read again. */
  readonly newAdminKey: string | undefined;
  readonly #books: Books;
  readonly #chores: Repeater[];
  #areKeysStale = false;

  private constructor(database: Database, keys: Keys, gateways: Gateways, books: Books, newAdminKey?: string) {
    this.database = database;
    this.keys = keys;
    this.gateways = gateways;
    this.refusals = new RefusalLog(database);
    this.newAdminKey = newAdminKey;
    this.#books = books;
    this.#chores = [
      new Repeater(REFRESH_KEYS_EVERY_MS, () => this.#refreshKeys(), books.onError),
      new Repeater(ROLL_UP_EVERY_MS, async () => this.isReady && rollUp(database), books.onError),
    ];
  }

  static async open(database: Database, options: AccountsOptions): Promise<Accounts> {
    const { onError, budgetWaitMs = 20_000, commitWaitMs = 10_000 } = options;
    const gateways = await Gateways.join(database, onError, options.pulse);
    const recorder = new Recorder(database, onError, commitWaitMs);
    const shared = database.engine === "postgres" ? new SharedCounters(database, gateways.id) : undefined;
    if (shared) await gateways.onDead((ids) => shared.reclaim(ids));
    const counters = shared ?? new LocalCounters(database, recorder);
    const books = { counters, recorder, waitingRoom: new WaitingRoom(), budgetWaitMs, onError };
    const keys = await Keys.load(database);
    return new Accounts(database, keys, gateways, books, await keys.useAdminKey(options.adminKey));
  }

  /** False while the database cannot be reached or written. */
  get isReady(): boolean {
    return !this.#books.recorder.isBehind && !this.#areKeysStale;
  }

  /** Answers from memory, unless the secret is unknown. */
  authenticate(secret: string): Key | Promise<Key> {
    return this.keys.authenticate(secret);
  }

  /** The key with its present limits. Throws if it has since been revoked or rotated, or has expired. */
  recheck(key: Key): Key {
    return this.keys.recheck(key);
  }

  /** Counts a request against the key's rate limits. The estimate matters only to a key with `tpm`. */
  admit(key: Key, inputTokensEstimate: number): Admission | Promise<Admission> {
    const { limits } = key;
    if (limits.rpm === undefined && limits.tpm === undefined) return this.admitUncounted(key);
    if (!this.isReady) throw databaseUnavailable();
    const now = Date.now();
    const tokens = limits.tpm === undefined ? 0 : count(inputTokensEstimate);
    const admitUnless = (refusal: Error | undefined) => {
      if (refusal) throw refusal;
      return new Admission(this.#books, key, now, tokens);
    };
    const refusal = this.#books.counters.withWindow(key.id, (window) => countRequest(window, limits, tokens, now));
    return refusal instanceof Promise ? orUnavailable(refusal).then(admitUnless) : admitUnless(refusal);
  }

  /** For a request that the rate limits do not hold back. The tokens that it uses still count. */
  admitUncounted(key: Key): Admission {
    if (!this.isReady) throw databaseUnavailable();
    return new Admission(this.#books, key, 0, 0);
  }

  /** Call after the last request has settled, and before closing the database. */
  async close(): Promise<void> {
    await Promise.all(this.#chores.map((chore) => chore.stop()));
    await this.#books.recorder.close();
    await this.gateways.leave().catch(this.#books.onError);
  }

  async #refreshKeys(): Promise<void> {
    try {
      await this.keys.refresh();
      this.#areKeysStale = false;
    } catch (error) {
      if (!this.#areKeysStale) this.#books.onError(error);
      this.#areKeysStale = true;
    }
  }
}
