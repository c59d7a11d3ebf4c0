import { Readable } from "node:stream";
import { type Dispatcher, util } from "undici";
import { asGatewayError, type GatewayError } from "../conversation/errors.ts";
import { closedByPeer, transferFailure, unreachable, uploadFailure } from "./failures.ts";
import type { ReplyFilter, ReplySink } from "./platform.ts";
import type { CallHandler, ResponseHeaders, RunningCall } from "./provider.ts";

/** No server closes a connection for idleness sooner than this. */
const SHORTEST_IDLE_LIMIT_MS = 900;
/** A close that crossed the request on the wire arrives within one round trip. */
const ROUND_TRIP_MS = 400;

type ChooseFilter = (status: number, headers: ResponseHeaders, sink: ReplySink) => ReplyFilter | undefined;

/** One request and its reply. It has undici's raw callbacks, which cost less than the controller interface. */
export class Transfer implements Dispatcher.DispatchHandler, RunningCall {
  connection: { idleSince: number } | undefined;
  readonly #provider: string;
  readonly #handler: CallHandler;
  readonly #chooseFilter: ChooseFilter | undefined;
  #filter: ReplyFilter | undefined;
  #resend: (() => void) | undefined;
  #abortRequest: (() => void) | undefined;
  #resumeReading: (() => void) | undefined;
  #sentAt = 0;
  #idleBefore = 0;
  /** Bytes of the body still to come, or -1 where its length is not known. */
  #unread = -1;
  #paused = false;
  #over = false;
  /** undici goes on with a reply that it has failed for a proxy's 407. */
  #hasFailed = false;

  constructor(provider: string, handler: CallHandler, chooseFilter?: ChooseFilter) {
    this.#provider = provider;
    this.#handler = handler;
    this.#chooseFilter = chooseFilter;
  }

  start(dispatcher: Dispatcher, options: Dispatcher.DispatchOptions): void {
    if (this.#over) return;
    // V8 puts an arrow function that is assigned to a property in old space, where it would keep the whole request.
    if (!(options.body instanceof Readable)) this.#resend = dispatcher.dispatch.bind(dispatcher, options, this);
    dispatcher.dispatch(options, this);
  }

  /** Reports in a later tick, because undici can fail a request before `send` has returned. */
  fail(error: GatewayError): void {
    this.#hasFailed = true;
    queueMicrotask(() => {
      if (this.#over) return;
      this.#over = true;
      this.#handler.onError(error);
    });
  }

  abort(): void {
    if (this.#over) return;
    this.#over = true;
    this.#abortRequest?.();
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    if (!this.#paused) return;
    this.#paused = false;
    // undici's parser is shared by all sockets, and the caller may be inside it.
    queueMicrotask(() => {
      if (!this.#over && !this.#paused) this.#resumeReading?.();
    });
  }

  onConnect(abort: () => void): void {
    this.#abortRequest = abort;
    this.#sentAt = performance.now();
    this.#idleBefore = this.#sentAt - (this.connection?.idleSince ?? this.#sentAt);
    if (this.#over) abort();
  }

  onResponseStarted(): void {
    this.#resend = undefined;
  }

  onHeaders(status: number, rawHeaders: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    this.#resumeReading = resume;
    const headers = util.parseHeaders(rawHeaders);
    if (status >= 300 && status < 400 && headers.location !== undefined) {
      throw unreachable(this.#provider, "it answered with a redirect, so its base_url needs correcting");
    }
    this.#unread = Number(headers["content-length"] ?? -1);
    try {
      this.#filter = this.#chooseFilter?.(status, headers, this.#sink());
      if (!this.#filter) this.#handler.onHeaders(status, headers);
    } catch (error) {
      throw asGatewayError(error);
    }
    // There may be no body, so a pause waits for the first chunk.
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.#hasFailed) return true;
    try {
      if (this.#filter) this.#filter.push(chunk);
      // The parser hands over an empty chunk when it is resumed.
      else if (chunk.length > 0) this.#handler.onData(chunk);
    } catch (error) {
      throw asGatewayError(error);
    }
    if (this.#unread > 0) this.#unread -= chunk.length;
    // Paused on a body's last byte, undici leaves the reply unfinished, and fails it when the server closes the socket.
    return !this.#paused || this.#unread === 0;
  }

  onComplete(): void {
    try {
      this.#filter?.finish();
    } catch (error) {
      this.fail(asGatewayError(error));
      return;
    }
    if (this.#over || this.#hasFailed) return;
    this.#over = true;
    this.#handler.onEnd();
  }

  onError(error: Error): void {
    if (this.#over) return;
    const sent = this.#abortRequest !== undefined;
    const resend = this.#resend;
    this.#abortRequest = this.#resend = undefined;
    if (sent && resend && this.#metIdleClose(error)) queueMicrotask(resend);
    else this.fail(transferFailure(this.#provider, error, sent));
  }

  /** A broken upload is the sender's fault, so it must not count against the provider. */
  onUploadError(error: Error): void {
    this.fail(uploadFailure(error));
  }

  #sink(): ReplySink {
    return {
      onHeaders: (status, headers) => this.#over || this.#handler.onHeaders(status, headers),
      onData: (chunk) => this.#over || this.#handler.onData(chunk),
    };
  }

  /** Whether the server was closing an idle connection just as the request went out, and so never read it. */
  #metIdleClose(error: Error): boolean {
    const atOnce = performance.now() - this.#sentAt < ROUND_TRIP_MS;
    return atOnce && this.#idleBefore >= SHORTEST_IDLE_LIMIT_MS && closedByPeer(error);
  }
}
