import type { Accounts } from "../accounts/accounts.ts";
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
    const row = { id, parent_id: parentId, gateway_id: this.#gatewayId, is_cancelled: 0 };
    const writes = this.#own.has(id) ? others : [...others, { table: "response_runs" as const, row }];
    this.#own.set(id, "running");
    await this.#database.commit(writes);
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

  /** Fails what these gateways left unfinished. */
  async abandonAll(gatewayIds: readonly string[]): Promise<void> {
    await this.#abandon(await this.#listed(gatewayIds).execute());
  }

  /** Fails this gateway's runs whose ending could not be stored. */
  async abandonLost(): Promise<void> {
    const rows = await this.#listed([this.#gatewayId]).execute();
    await this.#abandon(rows.filter(({ id }) => !this.#own.has(id)));
  }

  #listed(gatewayIds: readonly string[]) {
    return this.#database.query.selectFrom("response_runs").select("id").where("gateway_id", "in", gatewayIds);
  }

  async #abandon(runs: readonly { id: string }[]): Promise<void> {
    const fail = this.#database.query.updateTable("responses").set({ status: "failed" });
    await this.#database.commit(
      runs.flatMap(({ id }) => [
        fail.where("id", "=", id).where("status", "=", "in_progress").compile(),
        { table: "response_runs", removeId: id },
      ]),
    );
  }
}
