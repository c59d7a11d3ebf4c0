import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import type { Format } from "../conversation/format.ts";
import type { Gateway } from "../exchange/gateway.ts";

const MOST_MODELS = 500;
/** Stands for every model that the gateway does not list, since a client can invent `provider/anything`. */
const OTHER = "other";

/** Running totals for one model at one provider. */
export class Tally {
  readonly model: string;
  readonly provider: string;
  readonly timingLabels: { model: string };
  readonly outcomes: { format: Format; status: number; count: number }[] = [];
  readonly tokens = { input: 0, cache_read: 0, cache_write: 0, output: 0 };
  cost = 0n;
  failedCalls = 0;

  constructor(model: string, provider: string) {
    this.model = model;
    this.provider = provider;
    this.timingLabels = { model };
  }

  add({ clientFormat: format, status, usage, cost }: LedgerEntry): void {
    const outcome = this.outcomes.find((each) => each.format === format && each.status === status);
    if (outcome) outcome.count++;
    else this.outcomes.push({ format, status, count: 1 });
    this.tokens.input += usage.input;
    this.tokens.cache_read += usage.cacheRead;
    this.tokens.cache_write += usage.cacheWrite5m + usage.cacheWrite1h;
    this.tokens.output += usage.output;
    this.cost += cost;
  }
}

/** A bounded set of tallies. */
export class Tallies {
  readonly #gateway: Gateway;
  readonly #byModel = new Map<string, Tally[]>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  get all(): Tally[] {
    return [...this.#byModel.values()].flat();
  }

  add(entry: LedgerEntry): Tally {
    const tally = this.#find(entry.model, entry.provider ?? "");
    tally.add(entry);
    for (const { channel, code } of entry.attempts) {
      if (code === undefined || code === "client_closed_request" || code === "shutting_down") continue;
      this.#find(entry.model, channel.slice(0, channel.indexOf("/"))).failedCalls++;
    }
    return tally;
  }

  #find(id: string, provider: string): Tally {
    const model = this.#byModel.has(id) || this.#deservesLabel(id) ? id : OTHER;
    const tallies = this.#byModel.get(model) ?? [];
    const known = tallies.find((tally) => tally.provider === provider);
    if (known) return known;
    const tally = new Tally(model, provider);
    this.#byModel.set(model, [...tallies, tally]);
    return tally;
  }

  #deservesLabel(id: string): boolean {
    return this.#byModel.size < MOST_MODELS && this.#gateway.router.list().some((model) => model.id === id);
  }
}
