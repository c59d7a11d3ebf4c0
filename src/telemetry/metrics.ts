import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import { formatUsd } from "../catalog/pricing.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { Gateway } from "../exchange/gateway.ts";
import { Tallies, type Tally } from "./tallies.ts";

const SECONDS = [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 1200];

type Labels = Record<string, string | number>;
type Report = (value: number, labels?: Labels) => void;

/** The Prometheus metrics. A request only adds to plain numbers, which become series when they are scraped. */
export class Metrics {
  readonly registry = new Registry();
  readonly #tallies: Tallies;
  readonly #duration = this.#histogram("request_duration", "Time from admission to the end of the provider's reply.");
  readonly #firstToken = this.#histogram("first_token", "Time from admission to a stream's first content.");
  readonly #refusals = new Counter({
    name: "dragoman_refusals_total",
    help: "Requests that were turned away before admission.",
    labelNames: ["status"],
    registers: [this.registry],
  });

  constructor(gateway: Gateway) {
    this.#tallies = new Tallies(gateway);
    this.#describeRequests();
    this.#describeGateway(gateway);
    this.#describeProcess();
  }

  settled(entry: LedgerEntry): void {
    const { timingLabels } = this.#tallies.add(entry);
    this.#duration.observe(timingLabels, entry.durationMs / 1000);
    if (entry.firstTokenMs !== undefined) this.#firstToken.observe(timingLabels, entry.firstTokenMs / 1000);
  }

  refused({ status }: GatewayError): void {
    this.#refusals.inc({ status });
  }

  /** Adds a value that is read at each scrape. */
  gauge(name: string, help: string, read: () => number): void {
    this.#reading(Gauge, name, help, [], (report) => report(read()));
  }

  #describeRequests(): void {
    const counter = (name: string, help: string, labelNames: string[], read: (tally: Tally, report: Report) => void) =>
      this.#reading(Counter, `dragoman_${name}_total`, help, ["model", "provider", ...labelNames], (report) => {
        for (const tally of this.#tallies.all) {
          read(tally, (value, labels) => report(value, { model: tally.model, provider: tally.provider, ...labels }));
        }
      });
    counter("requests", "Admitted requests that have ended.", ["format", "status"], ({ outcomes }, report) => {
      for (const { format, status, count } of outcomes) report(count, { format, status });
    });
    counter("tokens", "Tokens, in buckets that do not overlap.", ["type"], ({ tokens }, report) => {
      for (const [type, count] of Object.entries(tokens)) report(count, { type });
    });
    counter("cost_usd", "What was charged.", [], ({ cost }, report) => report(Number(formatUsd(cost))));
    counter("failed_calls", "Calls that a provider failed or refused.", [], (tally, report) =>
      report(tally.failedCalls),
    );
  }

  #describeGateway(gateway: Gateway): void {
    this.gauge("dragoman_requests_in_flight", "Requests that are running.", () => gateway.inFlight.size);
    this.gauge("dragoman_database_up", "1 while the database can be written.", () => Number(gateway.accounts.isReady));
    this.#reading(Gauge, "dragoman_channels", "Channels in each state.", ["provider", "state"], (report) => {
      for (const { provider, state } of gateway.router.health()) report(1, { provider, state });
    });
  }

  /** The library's own set keeps a fast timer and a garbage collection observer running. */
  #describeProcess(): void {
    this.gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss);
    this.gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use.", () => process.memoryUsage().heapUsed);
    this.gauge("process_start_time_seconds", "When the process started.", () => performance.timeOrigin / 1000);
    this.#reading(Counter, "process_cpu_seconds_total", "User and system CPU time.", [], (report) => {
      const { user, system } = process.cpuUsage();
      report((user + system) / 1e6);
    });
  }

  #reading(
    Kind: typeof Counter | typeof Gauge,
    name: string,
    help: string,
    labelNames: string[],
    read: (report: Report) => void,
  ): void {
    const collect = () => {
      metric.reset();
      read((value, labels = {}) => metric.inc(labels, value));
    };
    const metric = new Kind({ name, help, labelNames, registers: [this.registry], collect });
  }

  #histogram(name: string, help: string): Histogram {
    const registers = [this.registry];
    return new Histogram({
      name: `dragoman_${name}_seconds`,
      help,
      labelNames: ["model"],
      buckets: SECONDS,
      registers,
    });
  }
}
