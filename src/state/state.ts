import { GatewayError } from "../conversation/errors.ts";
import type { Gateway } from "../exchange/gateway.ts";
import { Repeater } from "../store/repeat.ts";
import { Background } from "./background.ts";
import { Conversations } from "./conversations.ts";
import { Eraser } from "./eraser.ts";
import { notFound } from "./refusals.ts";
import { Responses } from "./responses.ts";
import { Runs } from "./runs.ts";

const SWEEP_EVERY_MS = 10_000;
const OBEY_EVERY_MS = 200;

/** The gateway's count of the request bytes that it holds. */
interface HeldBytes {
  /** Throws a 503 if it holds too much already. */
  hold(bytes: number): void;
  release(bytes: number): void;
}

/** Everything that the Responses API keeps between requests. */
export class State {
  readonly gateway: Gateway;
  readonly held: HeldBytes;
  /** Hears of failures in the background, which mend themselves. */
  readonly onError: (error: unknown) => void;
  readonly responses: Responses;
  readonly conversations: Conversations;
  readonly runs: Runs;
  readonly background: Background;
  readonly #eraser: Eraser;
  readonly #chores: Repeater[];

  private constructor(gateway: Gateway, held: HeldBytes, onError: (error: unknown) => void) {
    const { accounts } = gateway;
    this.gateway = gateway;
    this.held = held;
    this.onError = onError;
    this.responses = new Responses(gateway);
    this.conversations = new Conversations(accounts.database);
    this.runs = new Runs(accounts);
    this.background = new Background(this.responses, this.runs);
    this.#eraser = new Eraser(gateway, this.responses, onError);
    const every = (ms: number, chore: () => Promise<void>) =>
      new Repeater(ms, async () => accounts.isReady && chore(), onError);
    this.#chores = [every(SWEEP_EVERY_MS, () => this.sweep())];
    if (accounts.database.engine === "postgres")
      this.#chores.push(every(OBEY_EVERY_MS, () => this.background.obeyOthers()));
  }

  /** Resolves once the runs that an earlier server left unfinished read as failed. */
  static async open(gateway: Gateway, held: HeldBytes, onError: (error: unknown) => void): Promise<State> {
    const state = new State(gateway, held, onError);
    await gateway.accounts.gateways.onDead((ids) => state.runs.abandonAll(ids));
    return state;
  }

  /** Stored items may add to a request as much as a body can hold. */
  readonly checkSize = (bytes: number): void => {
    const limit = this.gateway.settings.limits.max_body_mb;
    if (bytes <= limit * 2 ** 20) return;
    const message = `The stored history is larger than ${limit} MB. Start again from a summary of it.`;
    throw new GatewayError(400, "context_length_exceeded", message, { param: "input" });
  };

  /** Throws a 404. A response that is running goes on, and is charged. */
  async delete(keyId: string, id: string): Promise<void> {
    if (this.background.discard(keyId, id)) return;
    if (!(await this.responses.markDeleted(keyId, id))) throw notFound("Response", id);
    await this.#eraser.erase([id]);
  }

  async sweep(): Promise<void> {
    await this.runs.abandonLost();
    await this.#eraser.sweep();
  }

  async close(): Promise<void> {
    await Promise.all([this.#eraser.stop(), ...this.#chores.map((chore) => chore.stop())]);
  }
}
