import { mayUse } from "../accounts/key.ts";
import { GatewayError } from "../conversation/errors.ts";
import { Prefixes } from "../conversation/fingerprint.ts";
import { shouldFailOver } from "../routing/failover.ts";
import type { Channel } from "../routing/served-model.ts";
import { type Recovery, recoveryFor } from "../translation/recovery.ts";
import type { TranslateOptions } from "../translation/translate-request.ts";
import type { Access } from "./admit.ts";
import { Attempt } from "./attempt.ts";
import type { Bill } from "./bill.ts";
import type { Delivery } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import type { Order } from "./order.ts";

/** How one channel did. Without `attempt` it could not take the request, and no provider was called. */
type Result = { attempt: Attempt; error?: GatewayError } | { attempt?: undefined; error: GatewayError };

/** Takes an admitted request from channel to channel, until one gives the whole reply. */
export class Dispatch {
  readonly bill: Bill;
  readonly delivery: Delivery;
  readonly prefixes: Prefixes;
  /** The latest. */
  attempt?: Attempt;
  private readonly gateway: Gateway;
  private readonly order: Order;
  private readonly access: Access;
  /** There is more than one channel to choose from. */
  private readonly hasChoice: boolean;
  private interruption?: GatewayError;
  /** Why the first channel that could not take the request could not. */
  private unfit?: GatewayError;

  constructor(gateway: Gateway, order: Order, access: Access, bill: Bill, delivery: Delivery) {
    this.gateway = gateway;
    this.order = order;
    this.access = access;
    this.bill = bill;
    this.delivery = delivery;
    this.prefixes = new Prefixes(order.request.turns);
    this.hasChoice = access.model.channels.length > 1 || access.model.fallbacks.length > 0;
  }

  /** Resolves with the attempt that succeeded, and rejects with what to tell the client. */
  async run(): Promise<Attempt> {
    const accepts = (channel: Channel) => this.accepts(channel);
    const route = this.gateway.router.route(this.access.model, this.affinity(), this.order.keeper?.pinned, accepts);
    for (let channel = route.next(); channel; channel = route.next()) {
      const { attempt, error } = await this.tryChannel(channel);
      if (this.interruption && error) throw this.interruption;
      if (!attempt) {
        // Another channel may speak a format that can do what this one cannot.
        this.unfit ??= error;
        continue;
      }
      if (!error) {
        route.succeeded(channel);
        return attempt;
      }
      if (error.code === "generation_failed") throw error;
      route.failed(channel, error);
      this.logFailure(error, channel);
      if (attempt.hasDelivered || !shouldFailOver(error)) throw error;
    }
    throw this.isAtFault() ? this.unfit : route.exhausted();
  }

  interrupt(error: GatewayError): void {
    this.interruption = error;
    this.attempt?.interrupt(error);
  }

  /** Every turn of a conversation begins the same way: up to its first user message. */
  private affinity(): number {
    if (!this.hasChoice) return 0;
    const firstUserTurn = this.order.request.turns.findIndex(({ role }) => role === "user");
    return this.prefixes.before(firstUserTurn + 1).value % 2 ** 32;
  }

  private accepts({ account, model }: Channel): boolean {
    if (this.access.account && account !== this.access.account) return false;
    if (model === this.access.model) return true;
    const isChargeable = model.pricing !== undefined || !this.bill.admission.hasBudget;
    return mayUse(this.order.key, model.id) && isChargeable && !this.isAtFault();
  }

  /** Whether only the request itself has stood in the way, which is no reason to change the model. */
  private isAtFault(): boolean {
    return this.unfit !== undefined && this.bill.attempts.length === 0;
  }

  /** Repeats a refused request only after a change that the refusal calls for. */
  private async tryChannel(channel: Channel): Promise<Result> {
    const { order, prefixes } = this;
    const { key, request, keeper } = order;
    const { memory } = this.gateway;
    const { reasoning } = channel.traits;
    const edits = reasoning?.prefixBound ? memory.edits : undefined;
    const recoveries: Recovery[] = [];
    const recalled = reasoning ? memory.recall(key.id, prefixes, request.turns) : undefined;
    const options = {
      think: this.access.think,
      autoCache: channel.model.autoCache,
      turns: recalled?.turns ?? request.turns,
      prefixes,
      recoveries,
      unbound: edits?.recall(key.id, prefixes, request.turns),
    };
    for (;;) {
      if (this.interruption) throw this.interruption;
      const attempt = this.prepare(channel, options);
      if (attempt instanceof GatewayError) return { error: attempt };
      const unaffordable = this.bill.admission.hasBudget && (await this.fitBudget(attempt, recalled?.addedBytes));
      if (unaffordable) return { error: unaffordable };

      this.delivery.answerAs(channel.model, attempt);
      const error = await attempt.run();
      if (!error && recoveries.length && attempt.translation.passThrough)
        edits?.remember(key.id, prefixes, request.turns);
      if (!error || attempt.hasDelivered) return { attempt, error };
      const recovery = recoveryFor(error, attempt.translation, this.hasChoice);
      if (recovery && !recoveries.includes(recovery)) recoveries.push(recovery);
      else if (!keeper?.retries?.(error)) return { attempt, error };
    }
  }

  private prepare(channel: Channel, options: TranslateOptions): Attempt | GatewayError {
    try {
      this.attempt = new Attempt(this.order, channel, options, this.delivery, this.bill);
      return this.attempt;
    } catch (error) {
      if (error instanceof GatewayError) return error;
      throw error;
    }
  }

  /** A fallback that is too dear is passed over: a 402 would tell the client not to wait for the model that it chose. */
  private async fitBudget(attempt: Attempt, recalledBytes = 0): Promise<GatewayError | undefined> {
    try {
      await attempt.fitBudget(this.gateway, recalledBytes);
    } catch (error) {
      if (this.interruption) throw this.interruption;
      const isFallback = attempt.channel.model !== this.access.model;
      if (isFallback && error instanceof GatewayError && !error.retryable) return error;
      throw error;
    }
  }

  /** A provider's message can quote the prompt, and a parser's the reply, so the log has neither. */
  private logFailure({ status, code, cause }: GatewayError, { id, provider }: Channel): void {
    const reason = cause instanceof SyntaxError ? cause.name : cause && provider.scrub(String(cause));
    const facts = { request_id: this.order.id, channel: id, status, code, cause: reason };
    this.gateway.log[status === 400 ? "debug" : "warn"](facts, "A provider call failed.");
  }
}
