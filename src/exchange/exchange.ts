import { mayUse } from "../accounts/key.ts";
import { asGatewayError, GatewayError, invalidRequest } from "../conversation/errors.ts";
import { estimateInput } from "../conversation/estimate.ts";
import { Prefixes } from "../conversation/fingerprint.ts";
import { noUsage } from "../conversation/usage.ts";
import type { ReplyContext } from "../formats/codec.ts";
import { shouldFailOver } from "../routing/failover.ts";
import type { Channel, Resolution } from "../routing/served-model.ts";
import { type Recovery, recoveryFor } from "../translation/recovery.ts";
import { Attempt } from "./attempt.ts";
import { Bill } from "./bill.ts";
import { checkPermission, chooseModel } from "./choose-model.ts";
import { Delivery } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import type { Running } from "./in-flight.ts";
import type { Order, Outlet, Source } from "./order.ts";
import { errorReply, headerText } from "./reply-headers.ts";

/** A request that has been let in, and that will be charged exactly once. */
interface Admitted extends Resolution {
  bill: Bill;
  delivery: Delivery;
  context: ReplyContext;
  /** The provider account that holds the files which the request names. */
  account: string | undefined;
}

export function clientLeft(): GatewayError {
  return new GatewayError(499, "client_closed_request", "The client left before the reply was complete.");
}

/** One generation from start to end: admit, route, translate, call, settle, deliver. Every transport runs this. */
export class Exchange implements Running, Source {
  private readonly gateway: Gateway;
  private readonly order: Order;
  private readonly outlet: Outlet;
  private readonly prefixes: Prefixes;
  private admitted?: Admitted;
  private attempt?: Attempt;
  private interruption?: GatewayError;

  constructor(gateway: Gateway, order: Order, outlet: Outlet) {
    this.gateway = gateway;
    this.order = order;
    this.outlet = outlet;
    this.prefixes = new Prefixes(order.request.turns);
  }

  async run(): Promise<void> {
    const { inFlight, settings } = this.gateway;
    try {
      inFlight.enter(this, settings.limits.max_concurrent_requests);
      this.admitted = await this.admit();
      await this.succeed(this.admitted, await this.route(this.admitted));
    } catch (error) {
      const failure = asGatewayError(error);
      await this.fail(failure.code === "cancelled" ? (this.interruption ?? failure) : failure);
    } finally {
      inFlight.leave(this);
    }
  }

  /** Stops the provider. The client gets the error, and is charged for what was used. */
  interrupt(error: GatewayError): void {
    this.interruption ??= error;
    this.attempt?.interrupt(this.interruption);
  }

  clientLeft(): void {
    this.interrupt(clientLeft());
  }

  drained(): void {
    this.attempt?.resume();
  }

  tick(): void {
    this.admitted?.delivery.tick();
  }

  private async admit(): Promise<Admitted> {
    const { gateway, order } = this;
    const { id, key, request } = order;
    const { model, think } = await chooseModel(gateway, key, request.model, request.format);
    if (model.kind === "embedding") throw invalidRequest("model", `${model.id} makes embeddings. Use /v1/embeddings.`);
    for (const consulted of request.sideModels) checkPermission(key, consulted);
    const account = await gateway.checkResources?.(key, request);
    const admission = await gateway.accounts.admit(key, key.limits.tpm === undefined ? 0 : estimateInput(request));

    const head = {
      id,
      kind: order.kind ?? "generate",
      modelAsked: request.model,
      model: model.id,
      clientFormat: request.format,
      streamed: request.stream,
    };
    const bill = new Bill(gateway, admission, head);
    const context: ReplyContext = {
      request,
      model: model.id,
      provenance: { origin: "", binding: () => undefined },
      usage: () => this.attempt?.flow?.built.usage ?? noUsage(),
      uncachedPromptTokens: gateway.settings.chat_prompt_tokens === "uncached",
      responseFields: order.keeper?.responseFields,
    };
    return { model, think, account, bill, context, delivery: new Delivery(order, this.outlet, context, bill) };
  }

  /** Tries the model's channels in turn, and returns the attempt that got the whole reply. */
  private async route(admitted: Admitted): Promise<Attempt> {
    const { model, account, bill } = admitted;
    const { key, keeper } = this.order;
    let unfit: GatewayError | undefined;
    const mayFallBackTo = ({ model: other }: Channel) =>
      mayUse(key, other.id) && (other.pricing || !bill.admission.hasBudget) && (!unfit || bill.attempts.length > 0);
    const accepts = (channel: Channel) =>
      (!account || channel.account === account) && Boolean(channel.model === model || mayFallBackTo(channel));
    const hasChoice = model.channels.length > 1 || model.fallbacks.length > 0;
    const route = this.gateway.router.route(model, hasChoice ? this.affinity() : 0, keeper?.pinned, accepts);

    for (let channel = route.next(); channel; channel = route.next()) {
      const { attempt, error } = await this.tryChannel(admitted, channel, hasChoice);
      if (this.interruption && error) throw this.interruption;
      // Another channel may speak a format that can do what this one cannot.
      if (!attempt) unfit ??= error;
      else if (!error) {
        route.succeeded(channel);
        return attempt;
      } else if (error.code === "generation_failed") throw error;
      else {
        route.failed(channel, error);
        this.logFailure(error, channel);
        if (attempt.hasDelivered || !shouldFailOver(error)) throw error;
      }
    }
    throw unfit && bill.attempts.length === 0 ? unfit : route.exhausted();
  }

  /** Repeats a refused request only after a change that the refusal calls for. No `attempt` means that none could be made. */
  private async tryChannel({ model, think, bill, delivery, context }: Admitted, channel: Channel, hasChoice: boolean) {
    const { order, prefixes } = this;
    const recoveries: Recovery[] = [];
    const { turns: given } = order.request;
    const turns = channel.traits.reasoning ? this.gateway.memory.recall(order.key.id, prefixes, given) : given;
    const edits = channel.traits.reasoning?.prefixBound ? this.gateway.memory.edits : undefined;
    const unbound = edits?.recall(order.key.id, prefixes, given);
    if (channel.model !== model) delivery.headers["dragoman-fallback"] = headerText(channel.model.id);
    for (;;) {
      if (this.interruption) throw this.interruption;
      if (this.attempt) delivery.restart();
      let attempt: Attempt;
      try {
        attempt = new Attempt(
          order,
          channel,
          { think, autoCache: channel.model.autoCache, turns, prefixes, recoveries, unbound },
          delivery,
          bill,
        );
      } catch (error) {
        if (error instanceof GatewayError) return { error };
        throw error;
      }
      this.attempt = attempt;
      context.model = channel.model.id;
      context.provenance = attempt.translation;
      const error = await attempt.run();
      if (!error && recoveries.length && attempt.translation.passThrough)
        edits?.remember(order.key.id, prefixes, given);
      if (!error || attempt.hasDelivered) return { attempt, error };
      const recovery = recoveryFor(error, attempt.translation, hasChoice);
      if (recovery && !recoveries.includes(recovery)) recoveries.push(recovery);
      else if (!order.keeper?.retries?.(error)) return { attempt, error };
    }
  }

  /** Every turn of a conversation begins the same way: up to its first user message. */
  private affinity(): number {
    const { turns } = this.order.request;
    return this.prefixes.before(turns.findIndex(({ role }) => role === "user") + 1).value % 2 ** 32;
  }

  private async succeed({ bill, delivery }: Admitted, attempt: Attempt): Promise<void> {
    const { flow, usage, translation, channel, providerId } = attempt;
    const { key, request, keeper } = this.order;
    if (!flow || !usage) throw new Error("A successful attempt has no reply.");
    const ending = delivery.holdEnding();
    const { reply, relayed } = flow.finish(usage);
    // Of relayed replies only Chat's are remembered: on the other formats the reasoning is the client's to send back.
    if ((!flow.isRelay || request.format === "chat") && reply.parts.some((part) => part.native)) {
      this.gateway.memory.remember(key.id, this.prefixes, request.turns.length, reply.parts, translation);
    }
    const writes = keeper?.record({ body: delivery.writer.body, reply, ending, channel, providerId });
    const adopted = flow.mentions.length ? this.gateway.adoptResources?.(key, request, channel, flow.mentions) : [];
    await bill.settle(200, undefined, adopted?.length ? adopted.concat(writes ?? []) : writes, this.bodies());
    delivery.complete(relayed);
  }

  private async fail(error: GatewayError): Promise<void> {
    const { id, request, keeper } = this.order;
    if (error.code === "internal_error")
      this.gateway.log.error({ request_id: id, err: error.cause }, "A request failed.");
    if (!this.admitted) {
      this.gateway.onRefusal?.(id, error);
      const { status, headers, body } = errorReply(error, request.format, id);
      this.outlet.reply(status, headers, body);
      return;
    }
    const { bill, delivery } = this.admitted;
    try {
      if (this.attempt?.hasDelivered) delivery.flush();
      const ending = delivery.holdEnding();
      if (delivery.isOpen) delivery.writer.fail(error);
      const writes = keeper?.record({
        body: delivery.isOpen ? delivery.writer.body : undefined,
        ending,
        channel: this.attempt?.channel,
        providerId: this.attempt?.providerId,
      });
      await bill.settle(error.status, error, writes, this.bodies());
    } catch (failure) {
      this.gateway.log.error({ request_id: id, err: failure }, "A failed request could not be recorded.");
      await bill.settle(error.status, error).catch(() => {});
    }
    delivery.completeWith(error);
  }

  private bodies() {
    return { headers: this.order.headers, received: this.order.request.body, sent: this.attempt?.sent };
  }

  /** A provider's message can quote the prompt, so the log has only the code. */
  private logFailure({ status, code, cause }: GatewayError, { id, provider }: Channel): void {
    const facts = {
      request_id: this.order.id,
      channel: id,
      status,
      code,
      cause: cause && provider.scrub(String(cause)),
    };
    this.gateway.log[status === 400 ? "debug" : "warn"](facts, "A provider call failed.");
  }
}
