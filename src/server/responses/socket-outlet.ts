import type { Duplex } from "node:stream";
import type { WebSocket } from "ws";
import { parseObject, stringifyJson } from "../../conversation/json.ts";
import type { Outlet } from "../../exchange/order.ts";
import type { CallBody } from "../../providers/provider.ts";
import { batchWrites } from "../batch.ts";

/** A WebSocket, and the connection beneath it. */
export interface Wire {
  webSocket: WebSocket;
  socket: Duplex;
}

/** Sends one response's events, a frame each, with one write for each read from the provider. */
export class SocketOutlet implements Outlet {
  readonly #wire: Wire;
  readonly #streamId: string | undefined;
  #queued: string[] = [];

  constructor(wire: Wire, streamId?: string) {
    this.#wire = wire;
    this.#streamId = streamId;
  }

  /** Only an error comes this way, since a socket's responses are always streamed. */
  reply(status: number, headers: Record<string, string>, body: CallBody): void {
    const { error } = parseObject(String(body)) ?? {};
    this.#queued = [];
    this.send("error", stringifyJson({ type: "error", status, error, headers }));
    this.flush();
  }

  /** There are no headers here, so the first event names the adjustments. */
  open({ "dragoman-adjusted": adjusted }: Record<string, string>): void {
    const [first] = this.#queued;
    if (adjusted && first) this.#queued[0] = withMember(first, "dragoman", { adjusted });
  }

  send(_event: string | undefined, data?: string): void {
    if (data) this.#queued.push(this.#streamId ? withMember(data, "stream_id", this.#streamId) : data);
  }

  flush(): boolean {
    const { webSocket, socket } = this.#wire;
    const frames = this.#queued.splice(0);
    if (webSocket.readyState !== webSocket.OPEN) return true;
    batchWrites(socket);
    for (const frame of frames) webSocket.send(frame);
    return !socket.writableNeedDrain;
  }

  end(): void {
    this.flush();
  }
}

function withMember(json: string, name: string, value: unknown): string {
  return `${json.slice(0, json.lastIndexOf("}"))},"${name}":${JSON.stringify(value)}}`;
}
