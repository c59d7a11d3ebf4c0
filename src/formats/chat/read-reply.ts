import type { Target } from "../../catalog/target.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { FinishReason } from "../../conversation/reply.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import type { Request } from "../../conversation/request.ts";
import type { Citation } from "../../conversation/turns.ts";
import type { Frame, ReplyReader } from "../codec.ts";
import { inlineSourceOf } from "../media.ts";
import { readCitation } from "../openai/citations.ts";
import { readUsage } from "../openai/usage.ts";
import { failedGeneration, readProviderError } from "../provider-error.ts";
import { CallFragments } from "./call-fragments.ts";
import { ThinkTags } from "./think-tags.ts";

const FINISH_REASONS = new Map<string, FinishReason>([
  ["length", "length"],
  ["model_length", "context_full"],
  ["content_filter", "filtered"],
]);
const FAILURES = new Set(["error", "abort", "insufficient_system_resource", "network_error"]);

export class ChatReader implements ReplyReader {
  private readonly reply: ReplyBuilder;
  private readonly calls: CallFragments;
  private readonly stopSequences: string[] | undefined;
  private readonly tags: ThinkTags | undefined;
  /** Content that arrived in the middle of a call. */
  private readonly postponed: JsonObject[] = [];
  /** Perplexity lists its sources once for the whole reply. */
  private sources: readonly unknown[] = [];
  private readonly citations: Citation[] = [];
  private extra?: unknown;
  private serviceTier?: unknown;
  private sawDone = false;

  constructor(reply: ReplyBuilder, { settings }: Request, { dialect }: Target) {
    this.stopSequences = settings.stop;
    this.tags = dialect.chat?.thinkTags ? new ThinkTags(reply) : undefined;
    this.reply = reply;
    this.calls = new CallFragments(reply);
  }

  event({ data, json }: Frame): void {
    if (json) this.read(json, false);
    else if (data.trim() === "[DONE]") this.sawDone = true;
  }

  whole(body: JsonObject): void {
    this.read(body, true);
    if (asList(body.choices).length) this.reply.ending ??= { reason: "stop" };
  }

  end(): boolean {
    const { reply } = this;
    // Some servers never name a finish reason, and still close the stream in good order.
    if (this.sawDone && reply.hasFinalUsage) reply.ending ??= { reason: "stop" };
    if (!reply.ending) return false;
    this.tags?.flush();
    for (const url of this.sources) reply.cite({ url: asText(url), title: "", start: 0, end: 0 });
    this.calls.flush();
    for (const message of this.postponed) this.readContent(message);
    if (this.extra) reply.opaque({ extra: this.extra });
    return true;
  }

  private read(payload: JsonObject, isWhole: boolean): void {
    const usage = payload.usage ?? asObject(payload.x_groq).usage;
    this.serviceTier = payload.service_tier ?? this.serviceTier;
    if (isObject(usage)) readUsage(usage, this.serviceTier, this.reply);
    if (payload.error || payload.object === "error") throw readProviderError("chat", payload);
    if (payload.citations) this.sources = asList(payload.citations);
    for (const choice of asList(payload.choices)) {
      if (isObject(choice) && !choice.index) this.readChoice(choice, isWhole);
    }
  }

  private readChoice(choice: JsonObject, isWhole: boolean): void {
    if (choice.error) throw readProviderError("chat", choice);
    const message = asObject(isWhole ? choice.message : choice.delta);
    const hasContent = message.content || message.reasoning_content || message.reasoning || message.refusal;
    if (hasContent || asList(message.reasoning_details).length || message.images) {
      if (this.calls.isBetweenCalls) this.readContent(message);
      else this.postponed.push(message);
    }
    if (message.annotations || this.citations.length) this.readAnnotations(message.annotations);
    if (message.tool_calls) this.readCalls(asObjects(message.tool_calls), isWhole);
    this.extra = message.extra_content ?? this.extra;

    const reason = asText(choice.finish_reason);
    if (FAILURES.has(reason)) throw failedGeneration(reason);
    if (!reason) return;
    // vLLM and SGLang say which stop sequence they met.
    const stopSequence = reason === "stop" && asText(choice.stop_reason ?? choice.matched_stop);
    const isAsked = stopSequence && this.stopSequences?.includes(stopSequence);
    this.reply.ending = isAsked
      ? { reason: "stop_sequence", stopSequence }
      : { reason: FINISH_REASONS.get(reason) ?? "stop" };
  }

  private readCalls(fragments: JsonObject[], isWhole: boolean): void {
    if (fragments.length) this.tags?.flush();
    for (const fragment of fragments) this.calls.add(fragment, isWhole);
  }

  private readContent(message: JsonObject): void {
    const { reply } = this;
    const { content } = message;
    this.readReasoning(message);
    if (typeof content === "string") (this.tags ?? reply).text(content);
    else for (const block of asObjects(content)) this.readBlock(block);
    reply.refusal(asText(message.refusal));
    for (const image of asObjects(message.images)) {
      const url = asText(asObject(image.image_url).url);
      reply.add({ type: "media", kind: "image", source: inlineSourceOf(url) ?? { type: "url", url } });
    }
  }

  /** Mistral's content is a list, with the reasoning inside it. */
  private readBlock(block: JsonObject): void {
    if (block.type !== "thinking") this.reply.text(asText(block.text));
    else for (const { text } of asObjects(block.thinking)) this.reply.reasoning(asText(text)).field = "content";
  }

  private readReasoning(message: JsonObject): void {
    const field = message.reasoning_content ? "reasoning_content" : "reasoning";
    const text = asText(message[field]);
    if (text) this.reply.reasoning(text).field = field;
    if (!message.reasoning_details) return;
    for (const detail of asObjects(message.reasoning_details)) {
      const data = this.reply.reasoning(text ? "" : asText(detail.text ?? detail.summary));
      data.details ??= [];
      if (Array.isArray(data.details)) joinDetail(data.details, detail);
    }
  }

  private readAnnotations(annotations: unknown): void {
    for (const note of asObjects(annotations)) this.citations.push(readCitation(asObject(note.url_citation)));
    // OpenRouter sends them ahead of the text.
    if (this.reply.current?.type === "text") for (const citation of this.citations.splice(0)) this.reply.cite(citation);
  }
}

/** OpenRouter streams each entry of `reasoning_details` in pieces, and wants it back whole. */
function joinDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const continues = last && last.type === piece.type && last.index === piece.index && !last.signature && !piece.data;
  if (!continues) {
    details.push({ ...piece });
    return;
  }
  const text = asText(last[field]) + asText(piece[field]);
  for (const name in piece) if (piece[name]) last[name] = piece[name];
  last[field] = text;
}
