import type { Key } from "../../accounts/key.ts";
import { newRequestId } from "../../accounts/ledger-entry.ts";
import { asGatewayError, GatewayError, invalidRequest } from "../../conversation/errors.ts";
import { stringifyJson } from "../../conversation/json.ts";
import { JsonDocument } from "../../conversation/json-document.ts";
import { reportRefusal } from "../../exchange/failures.ts";
import type { ClientHeaders } from "../../exchange/gateway.ts";
import { errorReply } from "../../exchange/reply-headers.ts";
import { Creation } from "../../state/creation.ts";
import type { Services } from "../services.ts";
import { Allowance } from "./allowance.ts";
import { readCreateFrame, steeringRefusal, streamIdOf } from "./frames.ts";
import { type Lane, Lanes } from "./lanes.ts";
import { SocketOutlet, type Wire } from "./socket-outlet.ts";

const LIFETIME_MS = 60 * 60_000;
const CLOSE_PATIENCE_MS = 2000;
/** What a client's ping or pong takes beyond its data. */
const CONTROL_FRAME_BYTES = 6;
const CLOSE = { goingAway: 1001, tryAgainLater: 1013 };

interface Peer extends Wire {
  key: Key;
  headers: ClientHeaders;
}

type Request = ReturnType<typeof readCreateFrame> & { document: JsonDocument; streamId: string | undefined };

/** One client's WebSocket. Each `response.create` is checked, run and charged as an HTTP request would be. */
export class Connection {
  readonly #services: Services;
  readonly #peer: Peer;
  readonly #allowance: Allowance;
  readonly #lanes: Lanes;
  readonly #running = new Set<Creation>();
  #timer: NodeJS.Timeout;
  /** The bytes of a message that is still arriving. */
  #arriving = 0;
  /** Why the connection takes no more work, and closes once it is idle. */
  #farewell?: GatewayError;
  #isClosed = false;

  constructor(services: Services, peer: Peer) {
    const { webSocket, socket } = peer;
    this.#services = services;
    this.#peer = peer;
    this.#allowance = new Allowance(services);
    this.#lanes = new Lanes(this.#allowance, () => this.#closeIfRetired());
    this.#timer = setTimeout(() => this.retire(lifetimeReached()), LIFETIME_MS).unref();
    const onControlFrame = (data: Buffer) => this.#arrived(data.length + CONTROL_FRAME_BYTES);
    socket.prependListener("data", (chunk: Buffer) => this.#count(chunk.length));
    socket.on("drain", () => this.#drained());
    webSocket.on("message", (data: Buffer, isBinary) => this.#receive(data, isBinary));
    webSocket.on("ping", onControlFrame).on("pong", onControlFrame);
    // The library answers a broken or oversized frame by closing, with the code that says why.
    webSocket.on("error", () => this.#stopWork()).on("close", () => this.#closed());
  }

  /** Lets running responses end, refuses others with this error, and then closes. */
  retire(error: GatewayError): void {
    this.#farewell ??= error;
    this.#closeIfRetired();
  }

  #count(bytes: number): void {
    if (this.#isClosed) return;
    if (this.#allowance.tryToHold(bytes)) this.#arriving += bytes;
    else this.#close(CLOSE.tryAgainLater, "websocket_memory_limit_reached");
  }

  #arrived(bytes: number): void {
    const released = Math.min(bytes, this.#arriving);
    this.#arriving -= released;
    this.#allowance.release(released);
    // Answers to a client that does not read would otherwise pile up.
    if (this.#peer.socket.writableNeedDrain) this.#peer.webSocket.pause();
  }

  #drained(): void {
    this.#peer.webSocket.resume();
    for (const creation of this.#running) creation.drained();
  }

  #receive(data: Buffer, isBinary: boolean): void {
    let streamId: string | undefined;
    this.#arrived(this.#arriving);
    if (this.#isClosed) return;
    try {
      if (isBinary) throw invalidRequest("", "Send each event as a text frame that holds one JSON object.");
      const document = new JsonDocument(data);
      streamId = streamIdOf(document.value);
      if (document.value.type === "response.steer") {
        const outlet = new SocketOutlet(this.#peer, streamId);
        outlet.send(undefined, stringifyJson(steeringRefusal(document.value)));
        outlet.end();
        return;
      }
      const request = { ...readCreateFrame(document.value), document, streamId };
      const lane = this.#lanes.open(streamId);
      this.#allowance.hold(data.length);
      this.#lanes.enqueue(lane, () => this.#create(lane, request));
    } catch (error) {
      this.#refuse(asGatewayError(error), streamId);
    }
  }

  async #create(lane: Lane, { body, isWarmUp, document, streamId }: Request): Promise<void> {
    const { gateway, state } = this.#services;
    const recalled = this.#lanes.recall(body.previous_response_id);
    let creation: Creation | undefined;
    try {
      if (this.#farewell) throw this.#farewell;
      if (this.#isClosed) return;
      const key = gateway.accounts.recheck(this.#peer.key);
      const arrival = { id: newRequestId(), key, body, document, headers: this.#peer.headers };
      creation = new Creation(state, arrival, new SocketOutlet(this.#peer, streamId), { recalled, isWarmUp });
      this.#running.add(creation);
      await creation.run();
      this.#running.delete(creation);
    } catch (error) {
      this.#refuse(asGatewayError(error), streamId);
    } finally {
      this.#allowance.release(document.bytes.length);
    }
    if (creation?.hasSucceeded && !this.#isClosed) this.#lanes.remember(lane, creation.unstoredHistory());
    else if (recalled && recalled === lane.latest) this.#lanes.remember(lane);
  }

  #refuse(error: GatewayError, streamId?: string): void {
    const requestId = newRequestId();
    reportRefusal(this.#services.gateway, requestId, error);
    const { status, headers, body } = errorReply(error, "responses", requestId);
    new SocketOutlet(this.#peer, streamId).reply(status, headers, body);
  }

  #closeIfRetired(): void {
    if (!this.#farewell || !this.#lanes.isIdle || this.#isClosed) return;
    if (this.#farewell.status < 500) this.#refuse(this.#farewell);
    this.#close(CLOSE.goingAway, this.#farewell.code);
  }

  #close(code: number, reason: string): void {
    const { webSocket } = this.#peer;
    this.#stopWork();
    webSocket.close(code, reason);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => webSocket.terminate(), CLOSE_PATIENCE_MS).unref();
  }

  #stopWork(): void {
    this.#isClosed = true;
    this.#arrived(this.#arriving);
    this.#lanes.forgetAll();
    for (const creation of this.#running) creation.clientLeft();
  }

  #closed(): void {
    clearTimeout(this.#timer);
    this.#stopWork();
  }
}

function lifetimeReached(): GatewayError {
  const message = "A connection lasts 60 minutes. Open a new one to continue.";
  return new GatewayError(400, "websocket_connection_limit_reached", message);
}
