import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { invalidRequest } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { BackgroundRun, RunView } from "./background-run.ts";
import { notFound } from "./refusals.ts";
import type { Responses } from "./responses.ts";
import type { Runs } from "./runs.ts";

const UNSTORED = { ttl: 10 * 60_000, ttlAutopurge: true, maxSize: 128 * 2 ** 20 };
/** Longer than it takes to notice that a gateway has died. */
const CANCEL_PATIENCE_MS = 15_000;
const CANCEL_POLL_MS = 25;

/** This gateway's background runs, and the way to cancel any gateway's. */
export class Background {
  readonly #responses: Responses;
  readonly #runs: Runs;
  readonly #running = new Map<string, BackgroundRun>();
  /** Runs with `store: false` that have ended. */
  readonly #unstored = new LRUCache<string, RunView>({ ...UNSTORED, sizeCalculation: ({ size }) => size });

  constructor(responses: Responses, runs: Runs) {
    this.#responses = responses;
    this.#runs = runs;
  }

  add(run: BackgroundRun): void {
    this.#running.set(run.id, run);
  }

  retire(run: BackgroundRun): void {
    if (this.#running.delete(run.id) && !run.isStored) this.#unstored.set(run.id, run.remains());
  }

  /** A stored run is found here even once it is deleted, so ask the database about it first. */
  find(keyId: string, id: string): RunView | undefined {
    const run = this.#running.get(id) ?? this.#unstored.get(id);
    return run?.keyId === keyId ? run : undefined;
  }

  /** Makes a run that is not stored unreadable, without stopping it. False if there is none. */
  discard(keyId: string, id: string): boolean {
    return this.find(keyId, id)?.isStored === false && (this.#running.delete(id) || this.#unstored.delete(id));
  }

  /** Any response of the key's, stored or not. Throws a 404. */
  async retrieve(keyId: string, id: string): Promise<JsonObject> {
    const run = this.find(keyId, id);
    const response = run?.isStored === false ? run.response : await this.#responses.retrieve(keyId, id);
    if (!response) throw notFound("Response", id);
    return response;
  }

  /** Resolves with the response once the run has stopped and been charged. */
  async cancel(keyId: string, id: string): Promise<JsonObject> {
    let response = await this.retrieve(keyId, id);
    if (!response.background)
      throw invalidRequest("", "Only a background response can be cancelled. To stop another, close its connection.");
    if (response.status !== "in_progress") return response;
    const run = this.#running.get(id);
    if (run) run.cancel();
    else await this.#runs.requestCancel(id);
    const deadline = Date.now() + CANCEL_PATIENCE_MS;
    while (response.status === "in_progress" && Date.now() < deadline) {
      await sleep(CANCEL_POLL_MS);
      response = await this.retrieve(keyId, id);
    }
    return response;
  }

  /** Stops the runs that another gateway has cancelled, or has given up for dead. */
  async obeyOthers(): Promise<void> {
    const listed = [...this.#running.values()].filter(({ isStored }) => isStored);
    if (listed.length === 0) return;
    const wanted = await this.#runs.wanted();
    for (const run of listed) if (!wanted.has(run.id)) run.cancel();
  }
}
