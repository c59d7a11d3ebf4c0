import { GatewayError } from "../../conversation/errors.ts";
import type { History, UnstoredHistory } from "../../state/history.ts";
import type { Allowance } from "./allowance.ts";

const MOST_NAMED_LANES = 32;
const MOST_ACTIVE = 16;
const MOST_WAITING = 256;

export interface Lane {
  isBusy: boolean;
  /** Its latest response, if that was not stored. */
  latest?: UnstoredHistory;
}

interface Waiting {
  lane: Lane;
  /** Never rejects. */
  task(): Promise<void>;
}

/** One socket's lanes. Each runs its responses in order, beside the others, and remembers its latest. */
export class Lanes {
  readonly #allowance: Allowance;
  readonly #onIdle: () => void;
  readonly #byId = new Map<string | undefined, Lane>();
  readonly #waiting: Waiting[] = [];
  #active = 0;

  constructor(allowance: Allowance, onIdle: () => void) {
    this.#allowance = allowance;
    this.#onIdle = onIdle;
  }

  get isIdle(): boolean {
    return this.#active === 0;
  }

  /** The lane of this name. Throws if it can take no more work. */
  open(id: string | undefined): Lane {
    if (this.#waiting.length >= MOST_WAITING) {
      const message = `This connection has ${MOST_WAITING} responses waiting. Let some of them end first.`;
      throw new GatewayError(429, "websocket_queue_limit_reached", message);
    }
    const known = this.#byId.get(id);
    if (known) return known;
    if (id !== undefined && this.#byId.size - Number(this.#byId.has(undefined)) >= MOST_NAMED_LANES) {
      const message = `A connection can name ${MOST_NAMED_LANES} streams. Use one of them again, or open another connection.`;
      throw new GatewayError(400, "websocket_stream_limit_reached", message, { param: "stream_id" });
    }
    const lane = { isBusy: false };
    this.#byId.set(id, lane);
    return lane;
  }

  enqueue(lane: Lane, task: Waiting["task"]): void {
    this.#waiting.push({ lane, task });
    this.#startNext();
  }

  recall(responseId: unknown): History | undefined {
    for (const { latest } of this.#byId.values()) if (latest && latest.previous.id === responseId) return latest;
  }

  /** A history that does not fit is forgotten. Its client is then told so, and sends it again whole. */
  remember(lane: Lane, history?: UnstoredHistory): void {
    this.#allowance.release(lane.latest?.heldSize ?? 0);
    lane.latest = history && this.#allowance.tryToHold(history.heldSize) ? history : undefined;
  }

  forgetAll(): void {
    for (const lane of this.#byId.values()) this.remember(lane);
  }

  #startNext(): void {
    const at = this.#active < MOST_ACTIVE ? this.#waiting.findIndex(({ lane }) => !lane.isBusy) : -1;
    const [next] = at < 0 ? [] : this.#waiting.splice(at, 1);
    if (next) void this.#run(next);
    else if (this.isIdle) this.#onIdle();
  }

  async #run({ lane, task }: Waiting): Promise<void> {
    lane.isBusy = true;
    this.#active++;
    await task();
    lane.isBusy = false;
    this.#active--;
    this.#startNext();
  }
}
