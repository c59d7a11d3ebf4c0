import { GatewayError } from "../conversation/errors.ts";
import { type JsonObject, parseObject, stringifyJson } from "../conversation/json.ts";
import { asObject, asText } from "../conversation/loose.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { noUsage } from "../conversation/usage.ts";
import { NO_PROVENANCE, QUIET_SECONDS } from "../exchange/delivery.ts";
import type { Outlet } from "../exchange/order.ts";
import { ResponsesWriter } from "../formats/responses/write-reply.ts";
import type { CallBody } from "../providers/provider.ts";

const OPENING_EVENTS = new Set<unknown>(["response.created", "response.in_progress"]);

/** The outlet of a stream whose answer waits for a summary. If that takes long, it opens the stream by itself. */
export class SlowStart implements Outlet {
  readonly #outlet: Outlet;
  readonly #headers: Record<string, string>;
  readonly #writer: ResponsesWriter;
  #isOpen = false;

  constructor(outlet: Outlet, request: ClientRequest, responseFields: JsonObject, headers: Record<string, string>) {
    const context = { request, model: request.model, provenance: NO_PROVENANCE, usage: noUsage, responseFields };
    this.#outlet = outlet;
    this.#headers = headers;
    this.#writer = new ResponsesWriter(context, (event, data) => outlet.send(event, data));
  }

  keepAliveDuring<T>(work: Promise<T>): Promise<T> {
    const timer = setInterval(() => this.#keepAlive(), QUIET_SECONDS * 1000);
    return work.finally(() => clearInterval(timer));
  }

  /** Only an error comes this way. */
  reply(status: number, headers: Record<string, string>, body: CallBody): void {
    if (!this.#isOpen) {
      this.#outlet.reply(status, headers, body);
      return;
    }
    const { code, message } = asObject(parseObject(String(body))?.error);
    const retryable = headers["x-should-retry"] === "true";
    this.#writer.fail(new GatewayError(status, asText(code), asText(message), { retryable }));
    this.#outlet.end();
  }

  open(headers: Record<string, string>): void {
    const { "dragoman-adjusted": adjusted } = headers;
    if (!this.#isOpen) this.#outlet.open(headers);
    else if (adjusted) this.#outlet.send("keepalive", stringifyJson({ type: "keepalive", dragoman: { adjusted } }));
  }

  send(event: string | undefined, data?: string): void {
    if (!this.#isOpen || !OPENING_EVENTS.has(event)) this.#outlet.send(event, data);
  }

  flush(): boolean {
    return this.#outlet.flush();
  }

  end(): void {
    this.#outlet.end();
  }

  #keepAlive(): void {
    this.#writer.keepAlive();
    if (!this.#isOpen) this.#outlet.open(this.#headers);
    this.#isOpen = true;
    this.#outlet.flush();
  }
}
