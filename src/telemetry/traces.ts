// Spans are written after the fact, from the ledger entry, so that a running request carries no tracing state.
import {
  type Attributes,
  type Context,
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { setGlobalErrorHandler, W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import manifest from "../../package.json" with { type: "json" };
import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import { formatUsd } from "../catalog/pricing.ts";
import { totalInput } from "../conversation/usage.ts";
import type { Gateway, Settled } from "../exchange/gateway.ts";
import type { ProviderType } from "../settings/schema.ts";

/** The conventions' names. Any other provider goes by its name in the settings. */
const PROVIDER_NAMES: Partial<Record<ProviderType, string>> = {
  openai: "openai",
  anthropic: "anthropic",
  gemini: "gcp.gemini",
  vertex: "gcp.vertex_ai",
  azure: "azure.ai.openai",
  bedrock: "aws.bedrock",
};

/** Sends a server span for each request, and under it a GenAI client span for each call to a provider. */
export class Traces {
  readonly #gateway: Gateway;
  readonly #provider: BasicTracerProvider;
  readonly #tracer: Tracer;
  readonly #propagator = new W3CTraceContextPropagator();

  constructor(gateway: Gateway, url: string, protocol: string | undefined) {
    const exporter = new (protocol === "http/json" ? JsonExporter : ProtobufExporter)({ url });
    const service = resourceFromAttributes({ "service.name": "dragoman", "service.version": manifest.version });
    this.#gateway = gateway;
    this.#provider = new BasicTracerProvider({
      resource: service.merge(detectResources({ detectors: [envDetector] })),
      spanProcessors: [new BatchSpanProcessor(exporter)],
      spanLimits: { attributeValueLengthLimit: 256 },
    });
    this.#tracer = this.#provider.getTracer("dragoman", manifest.version);
    setGlobalErrorHandler((error) => this.#warn(error));
  }

  settled({ key, entry, bodies }: Settled): void {
    const caller = this.#propagator.extract(ROOT_CONTEXT, bodies?.headers ?? {}, defaultTextMapGetter);
    const attributes = {
      "dragoman.request_id": entry.id,
      "dragoman.key_id": key.id,
      "dragoman.model_asked": entry.modelAsked,
      "dragoman.model": entry.model,
      "dragoman.client_format": entry.clientFormat,
      "dragoman.status": entry.status,
      "dragoman.cost_usd": entry.rates && Number(formatUsd(entry.cost)),
      "dragoman.first_token_ms": entry.firstTokenMs,
    };
    const options = { kind: SpanKind.SERVER, startTime: entry.at, attributes };
    const span = this.#tracer.startSpan(`dragoman ${entry.kind}`, options, caller);
    if (span.isRecording()) this.#traceCalls(entry, trace.setSpan(caller, span));
    end(span, entry.at + entry.durationMs, entry.error?.code);
  }

  /** Sends what is still waiting. */
  close(): Promise<void> {
    return this.#provider.shutdown().catch((error) => this.#warn(error));
  }

  #traceCalls(entry: LedgerEntry, request: Context): void {
    let startTime = entry.at;
    for (const attempt of entry.attempts) {
      const [provider = "", , ...name] = attempt.channel.split("/");
      const model = name.join("/");
      const type = this.#gateway.settings.providers[provider]?.type;
      const operation = operationOf(entry);
      const attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": (type && PROVIDER_NAMES[type]) ?? provider,
        "gen_ai.request.model": model,
        "gen_ai.request.stream": entry.streamed,
        "http.response.status_code": attempt.status,
        "dragoman.channel": attempt.channel,
        ...(attempt === entry.attempts.at(-1) && usageOf(entry)),
      };
      const options = { kind: SpanKind.CLIENT, startTime, attributes };
      const span = this.#tracer.startSpan(`${operation} ${model}`, options, request);
      startTime += attempt.ms;
      end(span, startTime, attempt.code);
    }
  }

  /** The collector's address and its answer may hold secrets. */
  #warn(error: unknown): void {
    const code = error instanceof Error && "code" in error ? error.code : undefined;
    this.#gateway.log.warn({ code }, "Traces could not be sent to the collector.");
  }
}

function operationOf({ kind, upstreamFormat }: LedgerEntry): string {
  if (kind === "embed") return "embeddings";
  if (kind !== "generate") return kind;
  return upstreamFormat === "gemini" ? "generate_content" : "chat";
}

function usageOf({ usage }: LedgerEntry): Attributes {
  return {
    "gen_ai.usage.input_tokens": totalInput(usage),
    "gen_ai.usage.cache_read.input_tokens": usage.cacheRead,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite5m + usage.cacheWrite1h,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
  };
}

function end(span: Span, at: number, errorCode: string | undefined): void {
  if (errorCode) span.setAttribute("error.type", errorCode).setStatus({ code: SpanStatusCode.ERROR });
  span.end(at);
}
