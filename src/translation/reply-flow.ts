import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import { GatewayError } from "../conversation/errors.ts";
import { type JsonObject, parseObject } from "../conversation/json.ts";
import type { Reply, ReplyListener } from "../conversation/reply.ts";
import { ReplyBuilder } from "../conversation/reply-builder.ts";
import type { AssistantPart } from "../conversation/turns.ts";
import { noUsage, type Usage } from "../conversation/usage.ts";
import type { Frame, ReplyReader, ReplyWriter } from "../formats/codec.ts";
import { CODECS } from "../formats/index.ts";
import { failedGeneration } from "../formats/provider-error.ts";
import type { Translation } from "./translate-request.ts";

const MOST_REPLY_BYTES = 256 * 1024 * 1024;

/** A plain reply that goes to the client as the provider wrote it. */
export interface RelayedBody {
  bytes: Buffer;
  /** The members to change in it. */
  changes?: JsonObject;
}

/**
 * Carries one reply from a provider's bytes to a client's writer: `push` the bytes, then `end`, then `finish`. All of
 * it is synchronous. The writer hears nothing before the first content, so until then another provider can be tried.
 */
export class ReplyFlow {
  /** The reply as the provider gave it. */
  readonly built: ReplyBuilder;
  /** Frames are passed on as they are, and read only for their usage and their ending. */
  readonly isRelay: boolean;
  /** The relayed events, or the plain reply, that may name a container or file which the provider has made. */
  readonly mentions: JsonObject[] = [];
  private readonly translation: Translation;
  private readonly writer: ReplyWriter;
  /** The parts as the client sees them. */
  private readonly parts: AssistantPart[] = [];
  private reader: ReplyReader;
  private events?: { decoder: StringDecoder; parser: EventSourceParser };
  private chunks: Buffer[] = [];
  private size = 0;
  /** Relayed frames that come before the first content, or from the ending on. */
  private held: Frame[] = [];
  /** Lines that are not part of any event. Google ends a failing stream with its error in that form. */
  private strayLines = "";
  private relayed?: RelayedBody;

  constructor(translation: Translation, writer: ReplyWriter, isEventStream: boolean) {
    this.translation = translation;
    this.writer = writer;
    this.isRelay = translation.passThrough && isEventStream === translation.request.stream;
    this.built = new ReplyBuilder(translation.origin, this.isRelay ? undefined : this.listener());
    this.reader = this.startReading(isEventStream);
  }

  get hasContent(): boolean {
    return this.built.parts.length > 0;
  }

  /** Throws the provider's error, if it sends one under status 200. */
  push(chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size > MOST_REPLY_BYTES) throw brokenReply("The provider's reply is larger than 256 MB.");
    if (this.events) this.events.parser.feed(this.events.decoder.write(chunk));
    else this.chunks.push(chunk);
  }

  /** Throws unless the reply was complete. */
  end(): void {
    if (this.events) {
      this.events.parser.feed("\n\n");
      const stray = this.strayLines && parseObject(this.strayLines);
      if (stray) this.reader.event({ event: undefined, data: "", json: stray });
    } else this.readWhole();
    if (!this.reader.end()) throw brokenReply("The provider's reply ended before it was complete.");
    const { failure, explanation } = this.built.ending ?? {};
    if (failure && !this.isRelay) throw failedGeneration(failure, explanation);
  }

  /** Whether the provider has paused, and the client has no way to make it go on. */
  get isPaused(): boolean {
    return (
      this.built.ending?.reason === "paused" && !this.translation.passThrough && !this.translation.fitting.stoppedAt
    );
  }

  /** The body that asks a paused provider to go on. `resume` then reads its answer as more of this reply. */
  resumeRequest(): JsonObject {
    const { request, target } = this.translation;
    const resumeToken = this.built.ending?.resumeToken;
    const turns = resumeToken
      ? request.turns
      : [...request.turns, { role: "assistant" as const, parts: this.built.parts }];
    return CODECS[target.dialect.format].provider.writeRequest({ ...request, turns, resumeToken }, target);
  }

  resume(isEventStream: boolean): void {
    Object.assign(this.built, { ending: undefined, usage: noUsage(), sideUsage: [], hasFinalUsage: false });
    this.reader = this.startReading(isEventStream);
  }

  /** Ends the client's reply. A plain reply is then the writer's `body`, unless this returns the provider's own. */
  finish(usage: Usage): { reply: Reply; relayed?: RelayedBody } {
    this.built.close();
    const parts = this.isRelay ? this.built.parts : this.parts;
    const { stoppedAt } = this.translation.fitting;
    const ending = stoppedAt ? { reason: "stop_sequence" as const, stopSequence: stoppedAt } : this.built.ending;
    const reply: Reply = { reason: "stop", ...ending, parts, usage };
    // Providers disagree on whether calls are a reason to stop, so the calls themselves decide.
    const hasStopped = reply.reason === "stop" || reply.reason === "stop_sequence";
    if (hasStopped && parts.some((part) => part.type === "call")) reply.reason = "tool_calls";
    if (this.isRelay) this.releaseHeld();
    else this.writer.finish(reply);
    return { reply, relayed: this.relayed };
  }

  private listener(): ReplyListener {
    const { writer, parts } = this;
    const last: ReplyListener = {
      open: (part) => writer.open(part),
      delta: (text) => writer.delta(text),
      close(part) {
        parts.push(part);
        writer.close(part);
      },
    };
    return this.translation.fitting.stages.reduceRight((next, stage) => stage(next), last);
  }

  private startReading(isEventStream: boolean): ReplyReader {
    this.chunks = [];
    this.events = isEventStream
      ? {
          decoder: new StringDecoder(),
          parser: createParser({
            onEvent: ({ event, data }) => this.readEvent(event, data),
            onError: ({ line = "" }) => {
              if (this.strayLines.length < 16_384) this.strayLines += line;
            },
          }),
        }
      : undefined;
    const { request, target } = this.translation;
    return CODECS[target.dialect.format].provider.replyReader(this.built, request, target);
  }

  private readEvent(event: string | undefined, data: string): void {
    const json = data === "[DONE]" ? undefined : parseObject(data);
    if (!json && !data.trim()) return;
    if (!json && data.trim() !== "[DONE]") throw brokenReply("The provider sent an event that is not JSON.");
    const frame = { event, data: this.isRelay ? data.replaceAll("\n", " ") : data, json };
    this.reader.event(frame);
    if (!this.isRelay) return;
    if (json) this.noteMentions(data, json);
    if (!this.hasContent || this.built.ending || !json) this.held.push(frame);
    else {
      if (this.held.length) this.releaseHeld();
      this.writer.relay(frame);
    }
  }

  private noteMentions(text: string, json: JsonObject): void {
    if (text.includes("container") || text.includes("file_id")) this.mentions.push(json);
  }

  private releaseHeld(): void {
    for (const frame of this.held.splice(0)) this.writer.relay(frame);
  }

  private readWhole(): void {
    const bytes = this.chunks.length === 1 && this.chunks[0] ? this.chunks[0] : Buffer.concat(this.chunks);
    const text = bytes.toString();
    const body = parseObject(text);
    if (!body) throw brokenReply("The provider's reply is not a JSON object.");
    this.reader.whole(body);
    if (!this.isRelay) return;
    this.noteMentions(text, body);
    this.relayed = { bytes, changes: this.writer.relayWhole?.(body) };
  }
}

/** The model may have run, and been paid for, so the request is not sent again by the gateway. */
function brokenReply(message: string): GatewayError {
  return new GatewayError(502, "upstream_interrupted", message);
}
