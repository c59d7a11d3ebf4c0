import { asGatewayError, type GatewayError, invalidRequest } from "../conversation/errors.ts";
import { estimateInput } from "../conversation/estimate.ts";
import { askOf, checkAccess, openBill } from "./admit.ts";
import type { Attempt } from "./attempt.ts";
import { Delivery } from "./delivery.ts";
import { Dispatch } from "./dispatch.ts";
import { clientLeft, logIfInternal, reportRefusal } from "./failures.ts";
import type { Gateway, Settled } from "./gateway.ts";
import type { Running } from "./in-flight.ts";
import type { Order, Outlet, Source } from "./order.ts";
import { errorReply } from "./reply-headers.ts";

/** One generation from start to end: admit, dispatch, settle, deliver. Every transport runs this. */
export class Exchange implements Running, Source {
  private readonly gateway: Gateway;
  private readonly order: Order;
  private readonly outlet: Outlet;
  /** Present once the request is admitted. It is then charged exactly once. */
  private dispatch?: Dispatch;
  private interruption?: GatewayError;

  constructor(gateway: Gateway, order: Order, outlet: Outlet) {
    this.gateway = gateway;
    this.order = order;
    this.outlet = outlet;
  }

  async run(): Promise<void> {
    const { inFlight, settings } = this.gateway;
    try {
      inFlight.enter(this, settings.limits.max_concurrent_requests);
      this.dispatch = await this.admit();
      if (this.interruption) throw this.interruption;
      await this.succeed(this.dispatch, await this.dispatch.run());
    } catch (error) {
      if (this.dispatch) await this.fail(this.dispatch, asGatewayError(error));
      else this.refuse(asGatewayError(error));
    } finally {
      inFlight.leave(this);
    }
  }

  /** Stops the provider. The client gets the error, and is charged for what was used. */
  interrupt(error: GatewayError): void {
    this.interruption ??= error;
    this.dispatch?.interrupt(this.interruption);
  }

  clientLeft(): void {
    this.interrupt(clientLeft());
  }

  drained(): void {
    this.dispatch?.attempt?.resume();
  }

  tick(): void {
    this.dispatch?.delivery.tick();
  }

  private async admit(): Promise<Dispatch> {
    const { gateway, order } = this;
    const { id, key, request } = order;
    const ask = askOf(id, key, order.kind ?? "generate", request, order.isFollowUp);
    const access = await checkAccess(gateway, ask, request);
    const { model } = access;
    if (model.kind === "embedding") throw invalidRequest("model", `${model.id} makes embeddings. Use /v1/embeddings.`);
    const bill = await openBill(gateway, ask, model, key.limits.tpm === undefined ? 0 : estimateInput(request));
    const delivery = new Delivery(order, this.outlet, bill, model, gateway.settings);
    return new Dispatch(gateway, order, access, bill, delivery);
  }

  private async succeed({ bill, delivery, prefixes }: Dispatch, attempt: Attempt): Promise<void> {
    const { flow, usage, translation, channel, providerId } = attempt;
    const { key, request, keeper } = this.order;
    if (!flow || !usage) throw new Error("A successful attempt has no reply.");
    const ending = delivery.holdEnding();
    const { reply, relayed } = flow.finish(usage);
    // Of relayed replies only Chat's are remembered: on the other formats the reasoning is the client's to send back.
    if ((!flow.isRelay || request.format === "chat") && reply.parts.some((part) => part.native))
      this.gateway.memory.remember(key.id, prefixes, request.turns.length, reply.parts, translation);

    let writes = keeper?.record({ body: delivery.writer.body, reply, ending, channel, providerId });
    const adopted = flow.mentions.length && this.gateway.adoptResources?.(key, request, channel, flow.mentions);
    if (adopted) writes = adopted.concat(writes ?? []);
    await bill.settle(200, undefined, writes, this.bodies());
    delivery.complete(relayed);
  }

  private async fail({ bill, delivery, attempt }: Dispatch, error: GatewayError): Promise<void> {
    const { id, keeper } = this.order;
    logIfInternal(this.gateway, id, error);
    try {
      if (attempt?.hasDelivered) delivery.flush();
      const ending = delivery.holdEnding();
      if (delivery.isOpen) delivery.writer.fail(error);
      const body = delivery.isOpen ? delivery.writer.body : undefined;
      const writes = keeper?.record({
        body,
        error,
        ending,
        channel: attempt?.channel,
        providerId: attempt?.providerId,
      });
      await bill.settle(error.status, error, writes, this.bodies());
    } catch (failure) {
      this.gateway.log.error({ request_id: id, err: failure }, "A failed request could not be recorded.");
      await bill.settle(error.status, error).catch(() => {});
    }
    delivery.completeWith(error);
  }

  private refuse(error: GatewayError): void {
    const { id, request } = this.order;
    reportRefusal(this.gateway, id, error);
    const { status, headers, body } = errorReply(error, request.format, id);
    this.outlet.reply(status, headers, body);
  }

  private bodies(): Settled["bodies"] {
    return { headers: this.order.headers, received: this.order.request.body, sent: this.dispatch?.attempt?.sent };
  }
}
