import type { Readable } from "node:stream";
import type { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import type { ProviderSettings, ProviderType } from "../settings/schema.ts";

export type Environment = Record<string, string | undefined>;
/** Names are in lower case. */
export type RequestHeaders = Record<string, string>;
export type ResponseHeaders = Record<string, string | string[] | undefined>;
export type CallBody = string | Buffer | Buffer[];

export function sizeOf(body: CallBody): number {
  return Array.isArray(body) ? body.reduce((size, piece) => size + piece.length, 0) : Buffer.byteLength(body);
}

export interface Call {
  format: Format;
  /** In Gemini's format, `embed` is `batchEmbedContents`. */
  operation: "generate" | "count" | "compact" | "embed";
  /** The model's name at the provider. */
  model: string;
  stream: boolean;
  /** Which of the provider's credentials to use, from 0. */
  credential: number;
  /** In the form that the vendor's own API takes. A cloud rewrites it. */
  body: CallBody;
  /** Protocol headers, such as `anthropic-version` and `anthropic-beta`. */
  headers?: RequestHeaders;
  /** Gemini's API version. The default is `v1beta`. */
  apiVersion?: "v1" | "v1beta" | "v1alpha";
}

/**
 * Exactly one of `onEnd` and `onError` is called, never from within `send` and never after `abort`. Neither may throw.
 * What `onHeaders` or `onData` throws ends the call, and comes back through `onError`.
 */
export interface CallHandler {
  onHeaders(status: number, headers: ResponseHeaders): void;
  /** A stream arrives as server-sent events on every platform. */
  onData(chunk: Buffer): void;
  onEnd(): void;
  onError(error: GatewayError): void;
}

export interface RunningCall {
  abort(): void;
  /** Stops reading, and stops the idle time-out. One more chunk may still arrive. */
  pause(): void;
  resume(): void;
}

export interface ResourceRequest {
  format: Format;
  method: string;
  /**
   * With its query, from where the vendor's SDK starts: `/files` for OpenAI, `/v1/files` for Anthropic.
   * A whole URL is accepted if it is on the provider's own origin.
   */
  path: string;
  credential: number;
  /** `content-type` defaults to JSON. A stream is sent in chunks unless `content-length` is given. */
  headers?: RequestHeaders;
  body?: string | Buffer | Readable;
  signal?: AbortSignal;
}

export interface ResourceResponse {
  status: number;
  headers: ResponseHeaders;
  /** Read it or destroy it: until then it holds a connection. */
  body: Readable;
}

export interface ListedModel {
  id: string;
  /** The formats that the server says this model accepts. */
  formats?: Format[];
  contextWindow?: number;
  maxOutputTokens?: number;
}

/** One entry of the settings' `providers`, ready to be called. */
export interface Provider {
  readonly name: string;
  readonly type: ProviderType;
  readonly formats: Format[];
  readonly settings: ProviderSettings;
  /** How many credentials it has. One that needs no key counts as having one. */
  readonly credentials: number;
  send(call: Call, handler: CallHandler): RunningCall;
  /** For files, caches and other routes where convenience matters more than speed. */
  request(request: ResourceRequest): Promise<ResourceResponse>;
  /** A compatible server's own models. Empty where the catalog knows better. */
  listModels(): Promise<ListedModel[]>;
  /** Removes the provider's address and secrets from text that is bound for a client or a log. */
  scrub(text: string): string;
  /** Resolves once running calls have finished. */
  close(): Promise<void>;
}
