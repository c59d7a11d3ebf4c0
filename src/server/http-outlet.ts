import type { ServerResponse } from "node:http";
import type { Outlet } from "../exchange/order.ts";
import { type CallBody, sizeOf } from "../providers/provider.ts";
import { batchWrites } from "./batch.ts";

const LAST_CHUNK = "0\r\n\r\n";

/** Sends a reply over HTTP: plain, or as server-sent events with one write for each read from the provider. */
export class HttpOutlet implements Outlet {
  protected readonly response: ServerResponse;
  protected queued = "";
  protected readonly contentType: string = "text/event-stream; charset=utf-8";
  /** False for a client on HTTP/1.0, as nginx is by default. */
  private isChunked = false;

  constructor(response: ServerResponse) {
    this.response = response;
  }

  reply(status: number, headers: Record<string, string>, body: CallBody): void {
    sendJson(this.response, status, headers, body);
  }

  open(headers: Record<string, string>): void {
    const streamHeaders = { "content-type": this.contentType, "cache-control": "no-cache", "x-accel-buffering": "no" };
    this.response.writeHead(200, Object.assign(streamHeaders, headers));
    // Node would write each chunk in four pieces, which costs a stream more than translating it does.
    this.isChunked = this.response.chunkedEncoding;
    this.response.chunkedEncoding = false;
  }

  send(event: string | undefined, data?: string): void {
    if (data === undefined) this.queued += ": keep-alive\n\n";
    else this.queued += event ? `event: ${event}\ndata: ${data}\n\n` : `data: ${data}\n\n`;
  }

  flush(): boolean {
    if (!this.queued) return true;
    batchWrites(this.response.socket);
    return this.response.write(this.takeChunk());
  }

  end(): void {
    this.response.end(this.takeChunk() + (this.isChunked ? LAST_CHUNK : ""));
  }

  private takeChunk(): string {
    const text = this.queued;
    this.queued = "";
    return text && this.isChunked ? `${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n` : text;
  }
}

/** Without `alt=sse`, Gemini streams one JSON array. */
export class JsonArrayOutlet extends HttpOutlet {
  protected override readonly contentType = "application/json";
  private separator = "[";

  override send(_event: string | undefined, data?: string): void {
    this.queued += this.separator + data;
    this.separator = ",\n";
  }

  override end(): void {
    this.queued += this.separator === "[" ? "[]" : "]";
    super.end();
  }
}

export function sendJson(
  response: ServerResponse,
  status: number,
  headers: Record<string, string>,
  body: CallBody,
): void {
  headers["content-type"] = "application/json";
  headers["content-length"] = String(sizeOf(body));
  response.writeHead(status, headers).end(Array.isArray(body) ? Buffer.concat(body) : body);
}
