import type { Accounts } from "../accounts/accounts.ts";
import { type LedgerEntry, rowOfEntry } from "../accounts/ledger-entry.ts";
import type { Database } from "../store/database.ts";
import type { Write } from "../store/writes.ts";

/**
 * Tells every gateway which responses are running here. A run is listed before its parent is read, and the eraser
 * looks at the list after a deletion is committed, so one of the two always sees the other.
 */
export class Runs {
  readonly #database: Database;
  readonly #gatewayId: string;
  readonly #own = new Map<string, "running" | "ending">();

  constructor({ database, gateways }: Accounts) {
    this.#database = database;
    this.#gatewayId = gateways.id;
  }

  /** Lists the run unless it is listed, in one transaction with the other writes. */
  async enter(id: string, parentId: string | null, others: readonly Write[] = []): Promise<void> {
    const row = { id, parent_id: parentId, gateway_id: this.#gatewayId, is_cancelled: 0, charge: null };
    const writes = this.#own.has(id) ? others : [{ table: "response_runs" as const, row }, ...others];
    this.#own.set(id, "running");
    await this.#database.commit(writes);
  }

  /** What gives a listed run the ledger row that it gets if it is abandoned. */
  chargeIfLost(id: string, keyId: string, entry: LedgerEntry): Write {
    const row = rowOfEntry(keyId, entry);
    const charge = JSON.stringify({ ...row, cost: String(row.cost) });
    return this.#database.query.updateTable("response_runs").set({ charge }).where("id", "=", id).compile();
  }

  /** What takes the run off the list. */
  removal(id: string): Write[] {
    if (!this.#own.has(id)) return [];
    this.#own.set(id, "ending");
    return [{ table: "response_runs", removeId: id }];
  }

  /** Call when the run is over. If its removal fails, `abandonLost` sees to it. */
  leave(id: string): void {
    if (this.#own.get(id) === "running") this.#database.commit(this.removal(id)).catch(() => {});
    this.#own.delete(id);
  }

  async requestCancel(id: string): Promise<void> {
    const update = this.#database.query.updateTable("response_runs").set({ is_cancelled: 1 }).where("id", "=", id);
    await this.#database.commit([update.compile()]);
  }

  /** This gateway's runs that are still listed, and that nobody has cancelled. */
  async wanted(): Promise<Set<string>> {
    const rows = await this.#listed([this.#gatewayId]).where("is_cancelled", "=", 0).execute();
    return new Set(rows.map(({ id }) => id));
  }

  /** Fails what these gateways left unfinished, and charges for its input. */
  async abandonAll(gatewayIds: readonly string[]): Promise<void> {
    const runs = await this.#listed(gatewayIds).select("charge").execute();
    const charges = runs.flatMap(({ charge }) => (charge ? [this.#ledgerWrite(charge)] : []));
    await this.#database.commit([...charges, ...this.#failures(runs)]);
  }

  /** Fails this gateway's runs whose ending could not be stored. They have been charged. */
  async abandonLost(): Promise<void> {
    const rows = await this.#listed([this.#gatewayId]).execute();
    await this.#database.commit(this.#failures(rows.filter(({ id }) => !this.#own.has(id))));
  }

  #listed(gatewayIds: readonly string[]) {
    return this.#database.query.selectFrom("response_runs").select("id").where("gateway_id", "in", gatewayIds);
  }

  /** The run may have been charged without its ending, and two gateways may abandon it at once. */
  #ledgerWrite(charge: string): Write {
    const row = JSON.parse(charge);
    const insert = this.#database.query.insertInto("ledger").values({ ...row, cost: BigInt(row.cost) });
    return insert.onConflict((conflict) => conflict.column("id").doNothing()).compile();
  }

  #failures(runs: readonly { id: string }[]): Write[] {
    const fail = this.#database.query.updateTable("responses").set({ status: "failed" });
    return runs.flatMap(({ id }) => [
      fail.where("id", "=", id).where("status", "=", "in_progress").compile(),
      { table: "response_runs", removeId: id },
    ]);
  }
}
