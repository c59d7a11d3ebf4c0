import { GatewayError } from "../conversation/errors.ts";
import type { Call, CallHandler, Provider, ResponseHeaders, RunningCall } from "../providers/provider.ts";
import type { ReplyFlow } from "../translation/reply-flow.ts";
import { providerRefusal, scrubbed } from "./provider-failure.ts";

const MOST_ERROR_BYTES = 256 * 1024;

export interface CallListener {
  /** The provider has accepted the request. Returns where its bytes go. */
  accepted(isEventStream: boolean, headers: ResponseHeaders): ReplyFlow;
  /** Called after each read. False pauses the provider until `resume`. */
  progressed(): boolean;
}

/** One HTTP call for a generation. */
export class ProviderCall implements CallHandler {
  /** Resolves when the call is over, with the error if it failed. It never rejects. */
  readonly outcome: Promise<GatewayError | undefined>;
  status?: number;
  private readonly provider: Provider;
  private readonly call: Call;
  private readonly listener: CallListener;
  private readonly running: RunningCall;
  private conclude: (error?: GatewayError) => void = () => {};
  private flow?: ReplyFlow;
  private headers: ResponseHeaders = {};
  private errorChunks: Buffer[] = [];
  private errorSize = 0;

  constructor(provider: Provider, call: Call, listener: CallListener) {
    this.provider = provider;
    this.call = call;
    this.listener = listener;
    this.outcome = new Promise((resolve) => {
      this.conclude = resolve;
    });
    this.running = provider.send(call, this);
  }

  abort(reason: GatewayError): void {
    this.running.abort();
    this.conclude(reason);
  }

  resume(): void {
    this.running.resume();
  }

  onHeaders(status: number, headers: ResponseHeaders): void {
    this.status = status;
    this.headers = headers;
    if (status >= 300) return;
    const type = String(headers["content-type"]);
    this.flow = this.listener.accepted(
      type.includes("event-stream") || (this.call.stream && !type.includes("json")),
      headers,
    );
  }

  onData(chunk: Buffer): void {
    if (!this.flow) {
      this.errorSize += chunk.length;
      this.errorChunks.push(chunk);
      if (this.errorSize > MOST_ERROR_BYTES) this.abort(this.refusal());
      return;
    }
    try {
      this.flow.push(chunk);
    } catch (error) {
      this.abort(this.unreadable(error));
      return;
    }
    if (!this.listener.progressed()) this.running.pause();
  }

  onEnd(): void {
    try {
      this.flow?.end();
      this.conclude(this.flow ? undefined : this.refusal());
    } catch (error) {
      this.conclude(this.unreadable(error));
    }
  }

  onError(error: GatewayError): void {
    // An error status whose body broke off still says that nothing was generated.
    if (!this.flow) this.conclude(this.status === undefined ? error : this.refusal());
    else this.conclude(error.code !== "internal_error" && isWhole(this.flow) ? undefined : error);
  }

  private refusal(): GatewayError {
    const status = this.status && this.status >= 400 ? this.status : 502;
    return providerRefusal(
      this.provider,
      this.call.format,
      status,
      this.headers,
      Buffer.concat(this.errorChunks).toString(),
    );
  }

  private unreadable(error: unknown): GatewayError {
    if (error instanceof GatewayError) return scrubbed(this.provider, error);
    return new GatewayError(502, "upstream_interrupted", "The provider's reply could not be read.", { cause: error });
  }
}

/** Whether a connection that failed had already brought the whole reply. Some proxies never end a stream cleanly. */
function isWhole(flow: ReplyFlow): boolean {
  if (!flow.built.ending) return false;
  try {
    flow.end();
    return flow.built.hasFinalUsage;
  } catch {
    return false;
  }
}
