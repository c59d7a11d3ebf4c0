import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { asGatewayError } from "../conversation/errors.ts";
import { FORMATS, type Format } from "../conversation/format.ts";
import type { ProviderSettings, ProviderType } from "../settings/schema.ts";
import { openConnections, proxyFor } from "./connections.ts";
import { credentialFailure, unreachable } from "./failures.ts";
import { standingHeaders, withCallerHeaders } from "./headers.ts";
import { checkedPath, vendorPath } from "./paths.ts";
import type { Outgoing, Platform } from "./platform.ts";
import {
  type Call,
  type CallHandler,
  type Environment,
  type ListedModel,
  type Provider,
  type RequestHeaders,
  type ResourceRequest,
  type ResourceResponse,
  type RunningCall,
  sizeOf,
} from "./provider.ts";
import { createScrubber } from "./scrub.ts";
import { streamedResponse } from "./streamed-response.ts";
import { Transfer } from "./transfer.ts";

/** Up to this size, copying a body's pieces together costs less than writing them one by one. */
const JOIN_BELOW_BYTES = 256 * 1024;
const CREDENTIAL_WAIT_MS = 30_000;
const LISTING_DEADLINE_MS = 15_000;

export class HttpProvider implements Provider {
  readonly name: string;
  readonly type: ProviderType;
  readonly formats: Format[];
  readonly settings: ProviderSettings;
  readonly credentials: number;
  readonly scrub: (text: string) => string;
  readonly #platform: Platform;
  readonly #env: Environment;
  /** For each format, the headers of each credential. */
  readonly #headers = new Map<Format, RequestHeaders[]>();
  readonly #awaitingCredentials = new Set<Promise<void>>();
  readonly #listings = new Set<AbortController>();
  #connections: Dispatcher | undefined;
  #closing: Promise<void> | undefined;

  constructor(name: string, settings: ProviderSettings, platform: Platform, env: Environment) {
    this.name = name;
    this.type = settings.type;
    this.formats = settings.formats ?? platform.formats;
    this.settings = settings;
    const apiKeys = platform.ownKey ? [platform.ownKey] : settings.api_key;
    this.credentials = Math.max(1, apiKeys.length);
    this.scrub = createScrubber(platform, settings);
    this.#platform = platform;
    this.#env = env;
    // A malformed proxy address must stop the start, and not each call.
    proxyFor(new URL(platform.origin), env);
    for (const format of FORMATS) {
      const keys = apiKeys.map((key) => platform.keyHeaders(key, format));
      const headers = (keys.length > 0 ? keys : [{}]).map((key) => standingHeaders(format, key, settings.headers));
      this.#headers.set(format, headers);
    }
  }

  send(call: Call, handler: CallHandler): RunningCall {
    const platform = this.#platform;
    const transfer = new Transfer(this.name, handler, platform.filterReply?.bind(platform, call));
    try {
      const given = this.#headersFor(call);
      const { path, headers, body } = platform.route?.(call, given) ?? {
        path: platform.locate(vendorPath(call), call.format),
        headers: given,
        body: call.body,
      };
      this.#start(transfer, { origin: platform.origin, method: "POST", path, headers, body });
    } catch (error) {
      transfer.fail(asGatewayError(error));
    }
    return transfer;
  }

  request(request: ResourceRequest): Promise<ResourceResponse> {
    return streamedResponse(request.signal, (handler) => {
      const { origin } = this.#platform;
      const path = request.path.startsWith(`${origin}/`)
        ? checkedPath(request.path.slice(origin.length))
        : this.#platform.locate(checkedPath(request.path), request.format);
      const headers = { ...this.#headersFor(request) };
      const { method, body } = request;
      if (body === undefined) delete headers["content-type"];
      const transfer = new Transfer(this.name, handler);
      if (body instanceof Readable) body.on("error", (error) => transfer.onUploadError(error));
      this.#start(transfer, { origin, method, path, headers, body });
      return transfer;
    });
  }

  async listModels(): Promise<ListedModel[]> {
    const listing = new AbortController();
    const deadline = setTimeout(() => listing.abort(), LISTING_DEADLINE_MS);
    this.#listings.add(listing);
    try {
      return (await this.#platform.listModels?.(this, listing.signal)) ?? [];
    } finally {
      clearTimeout(deadline);
      this.#listings.delete(listing);
    }
  }

  close(): Promise<void> {
    // No client awaits a list from a closed provider, so a silent server must not hold up a shutdown.
    for (const listing of this.#listings) listing.abort();
    this.#closing ??= Promise.all(this.#awaitingCredentials)
      .then(() => this.#connections?.close())
      .then(() => this.#platform.close?.());
    return this.#closing;
  }

  #headersFor({ format, credential, headers }: Call | ResourceRequest): RequestHeaders {
    const standing = this.#headers.get(format)?.[credential];
    if (standing === undefined) throw unreachable(this.name, "the credential to use is no longer in its settings");
    return withCallerHeaders(standing, headers);
  }

  #start(transfer: Transfer, request: Outgoing): void {
    if (this.#closing) throw unreachable(this.name, "the gateway has closed its connections");
    const completing = this.#platform.complete?.(request);
    if (completing === undefined) {
      this.#dispatch(transfer, request);
      return;
    }
    const waiting = withinCredentialWait(completing)
      .then((completed) => this.#dispatch(transfer, completed))
      .catch((error: unknown) => transfer.fail(credentialFailure(this.name, error)))
      .finally(() => this.#awaitingCredentials.delete(waiting));
    this.#awaitingCredentials.add(waiting);
  }

  #dispatch(transfer: Transfer, { origin, method, path, headers, body }: Outgoing): void {
    const { connect, first_byte, idle } = this.settings.timeouts;
    if (Array.isArray(body)) {
      const length = sizeOf(body);
      if (length < JOIN_BELOW_BYTES) body = Buffer.concat(body, length);
      else headers = { ...headers, "content-length": String(length) };
    }
    this.#connections ??= openConnections(origin, Math.ceil(connect * 1000), this.#env);
    transfer.start(this.#connections, {
      origin,
      method,
      path,
      headers,
      // undici takes any iterable of buffers, though its types leave that out.
      body: body as Dispatcher.DispatchOptions["body"],
      headersTimeout: first_byte * 1000,
      bodyTimeout: idle * 1000,
    });
  }
}

function withinCredentialWait(completing: Promise<Outgoing>): Promise<Outgoing> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("The credential library did not answer.")), CREDENTIAL_WAIT_MS);
    completing.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
