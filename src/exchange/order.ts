import type { Key } from "../accounts/key.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { JsonDocument } from "../conversation/json-document.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { Send } from "../formats/codec.ts";
import type { Call, CallBody } from "../providers/provider.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Write } from "../store/writes.ts";
import type { ClientHeaders } from "./gateway.ts";

/** One request for a generation, however it arrived. */
export interface Order {
  id: string;
  key: Key;
  request: ClientRequest;
  /** The bytes of `request.body`, where it has not been rewritten since it was read. */
  document?: JsonDocument;
  headers: ClientHeaders;
  apiVersion?: Call["apiVersion"];
  keeper?: Keeper;
}

/** Where a reply goes: an HTTP response, a WebSocket, or the log of a background run. */
export interface Outlet {
  /** Sends a plain reply, or an error that came before the stream opened. Nothing follows it. */
  reply(status: number, headers: Record<string, string>, body: CallBody): void;
  open(headers: Record<string, string>): void;
  /** Queues an event until the next `flush`. */
  send: Send;
  /** False if the client is behind. The outlet then calls the exchange's `drained` once it has caught up. */
  flush(): boolean;
  end(): void;
}

/** Ties an exchange to stored state. */
export interface Keeper {
  /** Members that every response object gets, such as the gateway's own `id`. */
  readonly responseFields?: JsonObject;
  /** The id of the channel to try first. */
  readonly pinned?: string;
  /** Further members to change in a request that passes through to this channel. */
  amend?(channel: Channel, members: JsonObject): JsonObject;
  /** Whether to send the request to the same channel again, because `amend` will now answer differently. */
  retries?(error: GatewayError): boolean;
  /** What to store with the charge, in one transaction and before the client hears the ending. */
  record(outcome: Outcome): readonly Write[];
}

export interface Outcome {
  /** The reply as the client gets it. Absent where the client gets only an error. */
  body?: JsonObject;
  error?: GatewayError;
  channel?: Channel;
  /** The provider's own id for a reply that passed through. */
  providerId?: string;
}
