import type { GatewayError } from "../conversation/errors.ts";
import { type Moves, preferredOrder } from "./affinity.ts";
import { exhaustionError, faultOf, type Setback } from "./failover.ts";
import type { Health } from "./health.ts";
import type { Channel, ServedModel } from "./served-model.ts";

export interface RouteRequest {
  model: ServedModel;
  /** The same number for every turn of a conversation. */
  affinity: number;
  /** The id of the channel to try first while it is healthy. */
  pinned?: string;
  /** Rules channels out, such as those of a fallback that the key may not use. */
  accepts?: (channel: Channel) => boolean;
}

/** One request's way through a model's channels, and then through those of its fallbacks. No channel comes twice. */
export class Route {
  readonly #request: RouteRequest;
  readonly #health: Health;
  readonly #moves: Moves;
  readonly #seen: string[] = [];
  readonly #setbacks: Setback[] = [];
  #model: ServedModel | undefined;
  #fallbacksUsed = 0;
  #home: Channel | undefined;

  constructor(request: RouteRequest, health: Health, moves: Moves) {
    this.#request = request;
    this.#health = health;
    this.#moves = moves;
    this.#model = request.model;
  }

  next(): Channel | undefined {
    while (this.#model) {
      const channel = this.#choose(this.#model);
      if (channel) {
        this.#seen.push(channel.id);
        return channel;
      }
      this.#model = this.#request.model.fallbacks[this.#fallbacksUsed++];
    }
    return undefined;
  }

  succeeded(channel: Channel): void {
    this.#health.succeeded(channel);
    if (channel.model.channels.length > 1) this.#moves.settle(channel, this.#request.affinity, channel === this.#home);
  }

  /** Takes any error: one that is the client's own fault leaves the channel's health alone. */
  failed(channel: Channel, error: GatewayError): void {
    const fault = faultOf(error);
    if (!fault) return;
    this.#health.failed(channel, fault, error);
    this.#setbacks.push({ fault, error, retryAfter: error.details.retryAfter });
  }

  /** What to tell the client once `next` has nothing left. */
  exhausted(): GatewayError {
    return exhaustionError(this.#request.model.id, this.#setbacks);
  }

  #choose(model: ServedModel): Channel | undefined {
    const order = model.channels.length > 1 ? this.#order(model) : model.channels;
    for (const channel of order) if (this.#isOpen(channel) && this.#health.isHealthy(channel)) return channel;
    for (const channel of order) {
      if (!this.#isOpen(channel)) continue;
      const wait = this.#health.wait(channel);
      if (!wait) return channel;
      this.#seen.push(channel.id);
      this.#setbacks.push(wait);
    }
    return undefined;
  }

  #order(model: ServedModel): readonly Channel[] {
    const { affinity, pinned } = this.#request;
    const order = preferredOrder(model, affinity);
    this.#home = order[0];
    const withId = (id?: string) => (id === undefined ? undefined : order.find((channel) => channel.id === id));
    const current = withId(pinned) ?? withId(this.#moves.find(model, affinity));
    return current ? [current, ...order] : order;
  }

  #isOpen(channel: Channel): boolean {
    return !this.#seen.includes(channel.id) && (this.#request.accepts?.(channel) ?? true);
  }
}
