import type { Admission } from "../accounts/admission.ts";
import type { Attempt, LedgerEntry } from "../accounts/ledger-entry.ts";
import { type Pricing, priceUsage, type Rates } from "../catalog/pricing.ts";
import type { Adjustment } from "../conversation/adjustments.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { addUsage, noUsage, type Usage } from "../conversation/usage.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Write } from "../store/writes.ts";
import type { Gateway, Settled } from "./gateway.ts";

/** What is known of a request when it is admitted. */
export type BillHead = Pick<LedgerEntry, "id" | "kind" | "modelAsked" | "model" | "clientFormat" | "streamed">;

/** One request's ledger entry, as it builds up. */
export class Bill {
  readonly admission: Admission;
  readonly attempts: Attempt[] = [];
  cost = 0n;
  channel?: Channel;
  upstreamFormat?: Format;
  adjustments: readonly Adjustment[] = [];
  private readonly gateway: Gateway;
  private readonly head: BillHead;
  private readonly at = Date.now();
  private readonly started = performance.now();
  private attemptStarted = this.started;
  private firstTokenMs?: number;
  private usage?: Usage;
  private rates?: Rates;
  private committed?: Promise<void>;

  constructor(gateway: Gateway, admission: Admission, head: BillHead) {
    this.gateway = gateway;
    this.admission = admission;
    this.head = head;
  }

  /** Each call to a provider is priced by itself, since its own input decides its tier. */
  charge(usage: Usage, pricing: Pricing | undefined): void {
    this.usage = this.usage ? addUsage(this.usage, usage) : usage;
    if (!pricing) return;
    const { cost, rates } = priceUsage(pricing, usage);
    this.cost += cost;
    this.rates ??= rates;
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

  /** Resolves once the charge and the writes are committed. Only the first call counts. */
  settle(status: number, error?: GatewayError, writes?: readonly Write[], bodies?: Settled["bodies"]): Promise<void> {
    if (this.committed) return this.committed;
    const { head, channel, admission } = this;
    const entry: LedgerEntry = {
      id: head.id,
      at: this.at,
      kind: head.kind,
      modelAsked: head.modelAsked,
      model: channel?.model.id ?? head.model,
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
    this.committed = admission.settle(entry, writes);
    for (const observe of this.gateway.observers) {
      try {
        observe({ key: admission.key, entry, bodies });
      } catch (failure) {
        this.gateway.log.error({ err: failure, request_id: head.id }, "An observer failed.");
      }
    }
    return this.committed;
  }
}
