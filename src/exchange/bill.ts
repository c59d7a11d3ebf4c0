import type { Admission } from "../accounts/admission.ts";
import type { Attempt, EntryHead, LedgerEntry } from "../accounts/ledger-entry.ts";
import { findModel } from "../catalog/catalog.ts";
import { type Pricing, priceUsage, type Rates } from "../catalog/pricing.ts";
import type { Adjustment } from "../conversation/adjustments.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { addUsage, noUsage, type Usage } from "../conversation/usage.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Write } from "../store/writes.ts";
import type { Gateway, Settled } from "./gateway.ts";
import { withoutQuotes } from "./provider-failure.ts";

/** One request's ledger entry, as it builds up. */
export class Bill {
  readonly admission: Admission;
  readonly attempts: Attempt[] = [];
  cost = 0n;
  channel?: Channel;
  upstreamFormat?: Format;
  adjustments: readonly Adjustment[] = [];
  private readonly gateway: Gateway;
  private readonly head: EntryHead;
  private readonly model: string;
  private readonly at = Date.now();
  private readonly started = performance.now();
  private attemptStarted = this.started;
  private firstTokenMs?: number;
  private usage?: Usage;
  private rates?: Rates;
  private committed?: Promise<void>;

  constructor(gateway: Gateway, admission: Admission, head: EntryHead, model: string) {
    this.gateway = gateway;
    this.admission = admission;
    this.head = head;
    this.model = model;
  }

  /** Each call to a provider is priced by itself, since its own input decides its tier. */
  charge(usage: Usage, pricing: Pricing | undefined): void {
    this.usage = this.usage ? addUsage(this.usage, usage) : usage;
    if (!pricing) return;
    const { cost, rates } = priceUsage(pricing, usage);
    this.cost += cost;
    this.rates ??= rates;
  }

  /** For work that the provider did beside the reply, on the model that it names or else on the same one. */
  chargeSide(usage: Usage, model: string | undefined): void {
    const consulted = model ? (this.gateway.router.find(model)?.model ?? findModel(model)) : undefined;
    this.charge(usage, consulted?.pricing ?? this.channel?.model.pricing);
  }

  get isPriced(): boolean {
    return this.rates !== undefined;
  }

  sawContent(): void {
    this.firstTokenMs ??= performance.now() - this.started;
  }

  attempted(channel: Channel, status: number | undefined, error?: GatewayError): void {
    const now = performance.now();
    this.attempts.push({ channel: channel.id, status, code: error?.code, ms: now - this.attemptStarted });
    this.attemptStarted = now;
  }

  /** The entry that stands for this request if the gateway dies while it runs. */
  ifLost(usage: Usage, pricing: Pricing | undefined): LedgerEntry {
    const error = { code: "gateway_stopped", message: "The gateway stopped while this request was running." };
    return { ...this.entry(503, error), usage, ...(pricing && priceUsage(pricing, usage)) };
  }

  /** Resolves once the charge and the writes are committed. Only the first call counts. */
  settle(status: number, error?: GatewayError, writes?: readonly Write[], bodies?: Settled["bodies"]): Promise<void> {
    if (this.committed) return this.committed;
    const { gateway, admission } = this;
    const entry = this.entry(status, error && !gateway.settings.log.capture_bodies ? withoutQuotes(error) : error);
    this.committed = admission.settle(entry, writes);
    for (const observe of gateway.observers) {
      try {
        observe({ key: admission.key, entry, error, bodies });
      } catch (failure) {
        gateway.log.error({ err: failure, request_id: entry.id }, "An observer failed.");
      }
    }
    return this.committed;
  }

  private entry(status: number, error: LedgerEntry["error"]): LedgerEntry {
    const { head, channel } = this;
    return {
      id: head.id,
      at: this.at,
      kind: head.kind,
      modelAsked: head.modelAsked,
      model: channel?.model.id ?? this.model,
      provider: channel?.provider.name,
      channel: channel?.id,
      clientFormat: head.clientFormat,
      upstreamFormat: this.upstreamFormat,
      streamed: head.streamed,
      status,
      error,
      usage: this.usage ?? noUsage(),
      cost: this.cost,
      rates: this.rates,
      durationMs: performance.now() - this.started,
      firstTokenMs: this.firstTokenMs,
      attempts: this.attempts,
      adjustments: this.adjustments,
    };
  }
}
