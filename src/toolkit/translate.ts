import type { Adjustment } from "../conversation/adjustments.ts";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { isObject, type JsonObject, stringifyJson } from "../conversation/json.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { noUsage, type Usage } from "../conversation/usage.ts";
import type { Send } from "../formats/codec.ts";
import { CODECS } from "../formats/index.ts";
import { readProviderError } from "../formats/provider-error.ts";
import { ReplyFlow } from "../translation/reply-flow.ts";
import { Translation } from "../translation/translate-request.ts";
import { parsed, plainCopy } from "./plain-json.ts";
import { knownFormat, targetFor } from "./targets.ts";

export interface TranslateOptions {
  from: Format;
  to: Format;
  /** The model that will answer. By default, the one that the request names. */
  model?: string;
  /** For a Gemini request, whose body does not say whether it is streamed. */
  stream?: boolean;
  /** Marks a multi-turn prompt for caching where the provider caches only on request, as the gateway does. */
  autoCache?: boolean;
}

/** A request for the provider, with the ways to bring its answer back into the caller's format. */
export interface TranslatedRequest {
  readonly model: string;
  /** Gemini takes the model, and whether to stream, in the URL. */
  readonly isStream: boolean;
  readonly body: JsonObject;
  /** The body as text. Unlike `body`, it keeps numbers that a double cannot hold. */
  readonly json: string;
  /** What the body needs besides the provider's usual headers. */
  readonly headers: Record<string, string>;
  readonly adjustments: readonly Adjustment[];
  /** What the last reply or stream used. */
  readonly usage: Usage;
  /** Translates a plain reply. Throws if it reports a failure. */
  reply(body: object | string): JsonObject;
  /** Translates server-sent events. A stream that breaks ends in the caller's own kind of error event. */
  stream(chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>): AsyncGenerator<string>;
  /** Translates an HTTP error. */
  error(status: number, body: unknown): { status: number; body: unknown };
}

/** Translates a request as the gateway would. Throws where the model cannot give the answer that is asked for. */
export function translateRequest(request: object | string, options: TranslateOptions): TranslatedRequest {
  const body = parsed(request);
  if (!isObject(body)) throw invalidRequest("", "A request must be a JSON object.");
  const client = CODECS[knownFormat(options.from)].client.readRequest(body);
  client.model = options.model ?? client.model;
  if (!client.model) throw invalidRequest("model", "is not in the body. Pass it as an option.");
  if (options.from === "gemini") client.stream = options.stream ?? false;
  const target = targetFor(options.to, client.model);
  return new Translated(client, new Translation(client, target, { autoCache: options.autoCache }));
}

class Translated implements TranslatedRequest {
  readonly model: string;
  readonly isStream: boolean;
  readonly body: JsonObject;
  readonly json: string;
  readonly headers: Record<string, string>;
  readonly adjustments: readonly Adjustment[];
  usage = noUsage();
  readonly #client: ClientRequest;
  readonly #translation: Translation;

  constructor(client: ClientRequest, translation: Translation) {
    const { members, passThrough, betas, fitting } = translation;
    const body = passThrough ? { ...client.body, ...members } : members;
    this.#client = client;
    this.#translation = translation;
    this.model = client.model;
    this.isStream = client.stream;
    this.body = plainCopy(body);
    this.json = stringifyJson(body);
    this.headers = betas.length ? { "anthropic-beta": betas.join(",") } : {};
    this.adjustments = fitting.adjustments.list;
  }

  reply(body: object | string): JsonObject {
    const { flow, writer } = this.#start();
    flow.push(Buffer.from(typeof body === "string" ? body : stringifyJson(body)));
    const { relayed } = this.#finish(flow);
    return relayed ? { ...JSON.parse(relayed.bytes.toString()), ...relayed.changes } : plainCopy(writer.body ?? {});
  }

  async *stream(chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>): AsyncGenerator<string> {
    const events: string[] = [];
    const { flow, writer } = this.#start((event, data) => {
      if (data !== undefined) events.push(`${event ? `event: ${event}\n` : ""}data: ${data}\n\n`);
    });
    try {
      for await (const chunk of chunks) {
        flow.push(Buffer.from(chunk));
        yield* events.splice(0);
      }
      this.#finish(flow);
    } catch (cause) {
      this.usage = flow.built.usage;
      const broken = new GatewayError(502, "upstream_interrupted", "The provider's stream broke off.", { cause });
      writer.fail(cause instanceof GatewayError ? cause : broken);
    }
    yield* events;
  }

  error(status: number, body: unknown): { status: number; body: unknown } {
    const error = readProviderError(this.#translation.target.dialect.format, body, status);
    return CODECS[this.#client.format].client.writeError(error);
  }

  #start(send?: Send) {
    const provenance = this.#translation;
    provenance.fitting.stoppedAt = undefined;
    const context = { request: this.#client, model: this.model, provenance, usage: (): Usage => flow.built.usage };
    const writer = CODECS[this.#client.format].client.replyWriter(context, send);
    const flow = new ReplyFlow(provenance, writer, send !== undefined);
    return { flow, writer };
  }

  #finish(flow: ReplyFlow) {
    flow.end();
    this.usage = flow.built.usage;
    return flow.finish(this.usage);
  }
}
