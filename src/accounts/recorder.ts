import { setTimeout as sleep } from "node:timers/promises";
import { databaseUnavailable } from "../conversation/errors.ts";
import type { Database } from "../store/database.ts";
import { RefusedWrite } from "../store/group-commit.ts";
import type { Write } from "../store/writes.ts";

/** A commit that failed, and that the books cannot do without. */
interface Debt {
  requestId?: string;
  essential: readonly Write[];
  /** Who still waits, with the further writes that only they care about. */
  caller?: { extra: readonly Write[]; deadline: number; resolve(): void; reject(error: unknown): void };
}

const RETRY_EVERY_MS = 250;
const RETRY_AT_ONCE = 500;

/**
 * Commits charges, and keeps trying those that fail. No work is admitted while any is owed, so the queue never
 * outgrows the requests that were already running, and it drops their content when their callers stop waiting.
 */
export class Recorder {
  readonly #database: Database;
  readonly #onError: (error: unknown) => void;
  readonly #patienceMs: number;
  readonly #debts = new Set<Debt>();
  #repaying?: Promise<void>;
  #giveUpAt = Number.POSITIVE_INFINITY;

  constructor(database: Database, onError: (error: unknown) => void, patienceMs: number) {
    this.#database = database;
    this.#onError = onError;
    this.#patienceMs = patienceMs;
  }

  get isBehind(): boolean {
    return this.#debts.size > 0;
  }

  /** If this rejects, the extra writes are not made, but the essential ones still will be. */
  record(essential: readonly Write[], requestId?: string, extra?: readonly Write[]): Promise<void> {
    return this.#database.commit(extra ? [...essential, ...extra] : essential).catch(async (error) => {
      if (!extra?.length || !(error instanceof RefusedWrite)) return this.#owe(error, { requestId, essential }, extra);
      // The database is working, so this is no reason to turn other requests away.
      await this.record(essential, requestId);
      throw error;
    });
  }

  /** Resolves once all that was recorded before is in the database. */
  async caughtUp(): Promise<void> {
    await this.#database.commit([]);
    if (this.isBehind) throw databaseUnavailable();
  }

  /** Gives what is owed a last chance, and reports the charges that are lost. */
  async close(): Promise<void> {
    await this.caughtUp().catch(() => {});
    this.#giveUpAt = performance.now() + this.#patienceMs;
    await this.#repaying;
    const lost = [...this.#debts].flatMap(({ requestId }) => requestId ?? []);
    for (const { caller } of this.#debts) caller?.reject(databaseUnavailable());
    if (lost.length > 0) this.#onError(new Error(`These requests could not be put in the ledger: ${lost.join(", ")}`));
  }

  #owe(cause: unknown, debt: Debt, extra: readonly Write[] = []): Promise<void> {
    if (!this.isBehind) this.#onError(cause);
    if (performance.now() >= this.#giveUpAt) throw databaseUnavailable(cause);
    return new Promise((resolve, reject) => {
      this.#debts.add({ ...debt, caller: { extra, deadline: performance.now() + this.#patienceMs, resolve, reject } });
      this.#repaying ??= this.#repay();
    });
  }

  async #repay(): Promise<void> {
    while (this.isBehind && performance.now() < this.#giveUpAt) {
      const debts = [...this.#debts].slice(0, RETRY_AT_ONCE);
      const hasFailed = await this.#retry(debts).then(
        () => debts.some((debt) => this.#debts.has(debt)),
        () => true,
      );
      this.#dismissLateCallers();
      if (hasFailed) await sleep(RETRY_EVERY_MS);
    }
    this.#repaying = undefined;
  }

  async #retry(debts: Debt[]): Promise<void> {
    // A commit can succeed although its answer was lost on the way.
    const ids = debts.map(({ requestId }) => requestId ?? "");
    const rows = await this.#database.query.selectFrom("ledger").select("id").where("id", "in", ids).execute();
    const written = new Set<string | undefined>(rows.map(({ id }) => id));
    await Promise.allSettled(
      debts.map(async (debt) => {
        const refusal = written.has(debt.requestId) ? undefined : await this.#commit(debt);
        this.#debts.delete(debt);
        if (refusal) debt.caller?.reject(refusal);
        else debt.caller?.resolve();
      }),
    );
  }

  /** Returns the refusal of the extra writes, if the essential ones had to go without them. */
  async #commit({ essential, caller }: Debt): Promise<RefusedWrite | undefined> {
    try {
      await this.#database.commit([...essential, ...(caller?.extra ?? [])]);
    } catch (error) {
      if (!(error instanceof RefusedWrite) || !caller?.extra.length) throw error;
      await this.#database.commit(essential);
      return error;
    }
  }

  #dismissLateCallers(): void {
    for (const debt of this.#debts) {
      if (!debt.caller || debt.caller.deadline > performance.now()) continue;
      debt.caller.reject(databaseUnavailable());
      debt.caller = undefined;
    }
  }
}
