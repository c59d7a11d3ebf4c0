import type { Key } from "../accounts/key.ts";
import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { JsonDocument } from "../conversation/json-document.ts";
import type { Reply } from "../conversation/reply.ts";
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
  /** At least the size of `request.body`, where that is known without its bytes. */
  size?: number;
  headers: ClientHeaders;
  /** What the ledger calls the request, and what the provider is asked to do. Both default to `generate`. */
  kind?: string;
  operation?: Call["operation"];
  apiVersion?: Call["apiVersion"];
  keeper?: Keeper;
  /** An earlier exchange of the same client request has been counted against the rate limits. */
  isFollowUp?: boolean;
}

/** Where a reply goes: an HTTP response, a WebSocket, or the log of a background run. */
export interface Outlet {
  /** Sends a plain reply, or an error that came before the stream opened. Nothing follows it. */
  reply(status: number, headers: Record<string, string>, body: CallBody): void;
  open(headers: Record<string, string>): void;
  /** Queues an event until the next `flush`. */
  send: Send;
  /** False if the client is behind. The outlet then calls its source's `drained` once it has caught up. */
  flush(): boolean;
  end(): void;
}

/** What an outlet tells the work that writes to it. */
export interface Source {
  /** Never rejects: every failure goes to the outlet. */
  run(): Promise<void>;
  clientLeft(): void;
  drained(): void;
}

/** One event of a stream: its name and its data. */
export type SentEvent = Parameters<Send>;

/** Ties an exchange to stored state. */
export interface Keeper {
  /** Members that every response object gets, such as the gateway's own `id`. */
  readonly responseFields?: JsonObject;
  /** The id of the channel to try first. */
  readonly pinned?: string;
  /**
   * Runs once the gateway has no refusal left, before any provider is called. The stream then opens at once.
   * `ifLost` is what to charge should the gateway die before the end.
   */
  begin?(ifLost?: LedgerEntry): Promise<void>;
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
  /** Absent after an error. */
  reply?: Reply;
  error?: GatewayError;
  /** A stream's last events, which are sent once the writes are committed. */
  ending: readonly SentEvent[];
  channel?: Channel;
  /** The provider's own id for a reply that passed through. */
  providerId?: string;
}
