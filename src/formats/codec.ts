import type { Target } from "../catalog/target.ts";
import type { Adjustments } from "../conversation/adjustments.ts";
import type { Provenance } from "../conversation/carrier.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { Reply, ReplyListener } from "../conversation/reply.ts";
import type { ReplyBuilder } from "../conversation/reply-builder.ts";
import type { ClientRequest, Request, Settings } from "../conversation/request.ts";
import type { Turn } from "../conversation/turns.ts";
import type { Usage } from "../conversation/usage.ts";

/** All that the gateway knows about one format. */
export interface Codec {
  client: ClientHalf;
  provider: ProviderHalf;
  /** The top-level members to change, so that a request can go on in the format that it came in. */
  mend(request: ClientRequest, target: Target, mending: Mending): JsonObject;
}

/** Faces a client: reads its request, and writes the reply and errors that it expects. */
export interface ClientHalf {
  readRequest(body: JsonObject, address?: Address): ClientRequest;
  /** Without `send`, the writer builds a plain reply. */
  replyWriter(context: ReplyContext, send?: Send): ReplyWriter;
  writeError(error: GatewayError, requestId?: string): { status: number; body: unknown };
}

/** Faces a provider: writes its request, and reads its reply. */
export interface ProviderHalf {
  writeRequest(request: Request, target: Target): JsonObject;
  /** The beta features that a request needs. */
  betas?(request: Request): string[];
  replyReader(reply: ReplyBuilder, request: Request, target: Target): ReplyReader;
}

/** What Gemini puts in the URL and the others in the body. */
export interface Address {
  model: string;
  stream: boolean;
}

/** Sends one server-sent event. Without data, it sends a comment. */
export type Send = (event: string | undefined, data?: string) => void;

/** One event from a provider. `json` is absent where the data is not an object, as in `[DONE]`. */
export interface Frame {
  event: string | undefined;
  data: string;
  json?: JsonObject;
}

export interface ReplyContext {
  request: ClientRequest;
  /** The model that answers, and what its carriers record. Both change when a request falls back. */
  model: string;
  provenance: Provenance;
  /** Usage so far, for formats that report input when the stream opens. */
  usage(): Usage;
  /** Chat's `prompt_tokens` leaves out what was read from or written to a cache. */
  uncachedPromptTokens?: boolean;
  /** Members that every Responses object gets in place of the provider's, such as the gateway's own `id`. */
  responseFields?: JsonObject;
}

/** Writes one reply: from neutral parts, or by relaying the frames of a provider of the same format. */
export interface ReplyWriter extends ReplyListener {
  finish(reply: Reply): void;
  relay(frame: Frame): void;
  /** The members to change in a plain reply that is relayed. */
  relayWhole?(body: JsonObject): JsonObject;
  /** Ends a stream that did not finish. */
  fail(error: GatewayError): void;
  /** Sends something that the client's idle timer notices and that is not content. */
  keepAlive(): void;
  /** The whole reply, once finished. Streams have one only where the format's last event holds it. */
  readonly body: JsonObject | undefined;
}

/** Feeds a builder. Both `event` and `whole` throw a GatewayError on an error that came with status 200. */
export interface ReplyReader {
  event(frame: Frame): void;
  whole(body: JsonObject): void;
  /** Called when the bytes end. Returns whether the reply was complete. */
  end(): boolean;
}

/** What fitting found in a request that otherwise passes through. */
export interface Mending {
  /** The request's own settings object where nothing had to change. */
  settings: Settings;
  /** A limit to put on web searches, where the request has none. */
  searchCap?: number;
  /** The turns with any remembered reasoning put back. */
  turns: readonly Turn[];
  /** Call ids that this server would refuse, and their replacements. */
  callIds: ReadonlyMap<string, string>;
  /** The provider refused the history's signatures, so they go. */
  dropReasoning: boolean;
  /** The history without them. Gemini, which cannot drop them itself, keeps those that these turns still hold. */
  keptTurns: readonly Turn[];
  adjustments: Adjustments;
}
