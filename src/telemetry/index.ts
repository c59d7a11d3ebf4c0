import type { Gateway } from "../exchange/gateway.ts";
import type { Environment } from "../providers/provider.ts";
import { logRequest } from "./log.ts";
import { Metrics } from "./metrics.ts";
import type { Traces } from "./traces.ts";

export interface Telemetry {
  metrics: Metrics;
  /** Call after the last request has settled. */
  close(): Promise<void>;
}

/** Has metrics, the log and, if they are configured, traces hear of every request. */
export async function startTelemetry(gateway: Gateway, env: Environment): Promise<Telemetry> {
  const metrics = new Metrics(gateway);
  const traces = await startTraces(gateway, env);
  // Some routes throw the error that they have charged for, which then must not count as a refusal too.
  const charged = new WeakSet<object>();
  gateway.observers.push((settled) => {
    if (settled.error) charged.add(settled.error);
    metrics.settled(settled.entry);
    logRequest(gateway.log, settled);
    traces?.settled(settled);
  });
  gateway.onRefusal = (requestId, error) => {
    if (charged.has(error)) return;
    metrics.refused(error);
    gateway.log.debug({ request_id: requestId, status: error.status, code: error.code }, "A request was refused.");
  };
  return { metrics, close: async () => traces?.close() };
}

async function startTraces(gateway: Gateway, env: Environment): Promise<Traces | undefined> {
  const under = (base?: string) => base && `${base.replace(/\/(?:v1\/traces\/?)?$/, "")}/v1/traces`;
  const url =
    under(gateway.settings.telemetry.otlp_endpoint) ||
    env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ||
    under(env.OTEL_EXPORTER_OTLP_ENDPOINT);
  if (!url || env.OTEL_SDK_DISABLED === "true") return undefined;
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL;
  if (protocol === "grpc" || !URL.canParse(url)) {
    gateway.log.warn(
      "No traces will be sent: the collector must have an http or https address, and take OTLP over HTTP.",
    );
    return undefined;
  }
  const { Traces } = await import("./traces.ts");
  return new Traces(gateway, url, protocol);
}
