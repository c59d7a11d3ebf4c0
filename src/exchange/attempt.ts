import { encodeRequest } from "../conversation/encode-request.ts";
import type { GatewayError } from "../conversation/errors.ts";
import { stringifyJson } from "../conversation/json.ts";
import { addUsage, type Usage } from "../conversation/usage.ts";
import { type CallBody, type ResponseHeaders, sizeOf } from "../providers/provider.ts";
import type { Channel } from "../routing/served-model.ts";
import { ReplyFlow } from "../translation/reply-flow.ts";
import { type TranslateOptions, Translation } from "../translation/translate-request.ts";
import type { Bill } from "./bill.ts";
import type { Delivery } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import { type Claim, estimate, reserve, USUAL_SEARCHES, unboundedCost } from "./metering.ts";
import type { Order } from "./order.ts";
import { copyQuotaHeaders, headersForProvider } from "./protocol-headers.ts";
import { type CallListener, ProviderCall } from "./provider-call.ts";
import { checkStrict } from "./reply-headers.ts";
import { targetFor } from "./target.ts";

/** How often a provider that pauses is asked to go on. After that the reply ends as cut short. */
const MOST_RESUMPTIONS = 16;

/** One try at getting the whole reply from one channel. */
export class Attempt implements CallListener {
  readonly channel: Channel;
  translation: Translation;
  /** Present once the provider has accepted the request. */
  flow?: ReplyFlow;
  sent?: CallBody;
  /** What the calls so far have used. */
  usage?: Usage;
  private readonly order: Order;
  private readonly options: TranslateOptions;
  private readonly delivery: Delivery;
  private readonly bill: Bill;
  private call?: ProviderCall;
  private interruption?: GatewayError;

  /** Throws a 400 where this channel cannot give the answer that is asked for. */
  constructor(order: Order, channel: Channel, options: TranslateOptions, delivery: Delivery, bill: Bill) {
    this.order = order;
    this.channel = channel;
    this.options = options;
    this.delivery = delivery;
    this.bill = bill;
    this.translation = this.translate(options);
  }

  /** Reserves the most that the call can cost, and lowers its limits to what the key's budget can pay for. */
  async fitBudget({ countInput }: Gateway, recalledBytes: number): Promise<void> {
    const { request, document, size, operation, headers } = this.order;
    if (request.sideModels.length) throw unboundedCost("a tool that consults another model");
    const bytes = document?.bytes.length ?? size ?? sizeOf(stringifyJson(request.body));
    const outputCap = await this.reserve(bytes + recalledBytes, () =>
      countInput?.(this.channel, request, this.translation, headers),
    );
    if (outputCap !== undefined && operation === "compact") throw unboundedCost("the provider's own compaction");
    const searchCap = request.webSearch && !request.webSearch.maxUses ? USUAL_SEARCHES : undefined;
    if (outputCap !== undefined || searchCap)
      this.translation = this.translate({ ...this.options, outputCap, searchCap });
  }

  /** Resolves with the provider's error, if there is one. Rejects only for the gateway's own reasons. */
  async run(): Promise<GatewayError | undefined> {
    this.bill.channel = this.channel;
    this.bill.upstreamFormat = this.translation.target.dialect.format;
    this.bill.adjustments = this.translation.fitting.adjustments.list;
    const { keeper } = this.order;
    if (keeper?.begin && !this.delivery.isOpen) {
      await keeper.begin(this.bill.ifLost(estimate(this.translation.request), this.channel.model.pricing));
      this.delivery.keepAlive();
    }
    let error = await this.send(this.body());
    for (let count = 0; !error && this.flow?.isPaused && count < MOST_RESUMPTIONS; count++) {
      const body = stringifyJson(this.flow.resumeRequest());
      if (this.bill.admission.hasBudget && !(await this.canAfford(body))) break;
      error = await this.send(body);
    }
    return error;
  }

  /** Whether the client has been sent part of this reply. */
  get hasDelivered(): boolean {
    return this.order.request.stream && this.flow?.hasContent === true;
  }

  /** The provider's own id for a reply that passes through. */
  get providerId(): string | undefined {
    return (this.translation.passThrough && this.flow?.built.id) || undefined;
  }

  interrupt(error: GatewayError): void {
    this.interruption = error;
    this.call?.abort(error);
  }

  resume(): void {
    this.call?.resume();
  }

  accepted(isEventStream: boolean, headers: ResponseHeaders): ReplyFlow {
    if (this.translation.passThrough && this.order.request.format === "messages")
      copyQuotaHeaders(headers, this.delivery.headers);
    if (this.flow) this.flow.resume(isEventStream);
    else this.flow = new ReplyFlow(this.translation, this.delivery.writer, isEventStream);
    return this.flow;
  }

  progressed(): boolean {
    if (!this.hasDelivered) return true;
    this.bill.sawContent();
    // A short reply that came in one read goes out in one write, together with its ending.
    return this.flow?.built.ending && !this.delivery.isOpen ? true : this.delivery.flush();
  }

  private translate(options: TranslateOptions): Translation {
    const { request, headers } = this.order;
    const translation = new Translation(request, targetFor(this.channel, request), options);
    checkStrict(headers, translation.fitting.adjustments.list);
    return translation;
  }

  private body(): CallBody {
    const { request, document, keeper } = this.order;
    const { members, passThrough } = this.translation;
    if (!passThrough) return encodeRequest(members, document?.longTexts);
    const changes = keeper?.amend?.(this.channel, members) ?? members;
    return document ? document.patched(changes) : stringifyJson({ ...request.body, ...changes });
  }

  private canAfford(body: CallBody): Promise<boolean> {
    return this.reserve(sizeOf(body)).then(
      (outputCap) => outputCap === undefined,
      () => false,
    );
  }

  private reserve(bytes: number, countInput: Claim["countInput"] = () => undefined): Promise<number | undefined> {
    const { channel, translation } = this;
    return reserve(this.bill, {
      client: this.order.request,
      channel,
      translation,
      bytes,
      countInput,
      isCancelled: () => this.interruption !== undefined,
    });
  }

  private async send(body: CallBody): Promise<GatewayError | undefined> {
    if (this.interruption) return this.interruption;
    const { channel, translation, order } = this;
    const firstPart = this.flow?.built.parts.length ?? 0;
    this.sent = body;
    this.call = new ProviderCall(
      channel.provider,
      {
        format: translation.target.dialect.format,
        operation: order.operation ?? "generate",
        model: channel.upstreamModel,
        stream: order.request.stream,
        credential: channel.credential,
        body,
        headers: headersForProvider(order.headers, translation),
        apiVersion: translation.passThrough ? order.apiVersion : undefined,
      },
      this,
    );
    const error = await this.call.outcome;
    const { status } = this.call;
    this.call = undefined;
    this.bill.attempted(channel, status, error);
    const built = status !== undefined && status < 300 ? this.flow?.built : undefined;
    // A call that failed with nothing to show is free, unless it was the client who ended it.
    const wasCutShort = error === this.interruption && (status ?? 200) < 300;
    if (!error || wasCutShort || error.code === "generation_failed" || (built && this.hasDelivered)) {
      const used = built?.hasFinalUsage
        ? built.usage
        : estimate(translation.request, built, firstPart, order.request.candidates);
      this.bill.charge(used, channel.model.pricing);
      for (const side of built?.sideUsage ?? []) this.bill.chargeSide(side.usage, side.model);
      this.usage = this.usage ? addUsage(this.usage, used) : used;
    }
    return error;
  }
}
