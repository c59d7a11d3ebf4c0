import { isObject, type JsonObject, parseObject, stringifyJson, unlessEmpty } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { FinishReason } from "../../conversation/reply.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import { count, isCount, type Usage } from "../../conversation/usage.ts";
import type { Frame, ReplyReader } from "../codec.ts";
import { readProviderError } from "../provider-error.ts";

const FINISH_REASONS = new Map<unknown, FinishReason>([
  ["stop_sequence", "stop_sequence"],
  ["max_tokens", "length"],
  ["model_context_window_exceeded", "context_full"],
  ["refusal", "filtered"],
  ["pause_turn", "paused"],
]);
const FAILURES = new Set<unknown>(["schema_enforcement_failed", "server_timeout"]);

export class MessagesReader implements ReplyReader {
  private readonly reply: ReplyBuilder;
  /** Counts are cumulative: a later value replaces an earlier one. */
  private readonly counts: JsonObject = {};
  private block?: JsonObject;
  private citations: JsonObject[] = [];
  /** The input of a hosted tool, as it streams. */
  private hostedInput = "";
  /** What each use of a hosted tool searched for, by its id. */
  private readonly queries = new Map<unknown, string>();
  private isComplete = false;

  constructor(reply: ReplyBuilder) {
    this.reply = reply;
  }

  event({ json }: Frame): void {
    switch (json?.type) {
      case "content_block_delta":
        this.readDelta(asObject(json.delta));
        break;
      case "content_block_start":
        this.start(asObject(json.content_block));
        break;
      case "content_block_stop":
        this.stop();
        break;
      case "message_start":
        this.readMessage(asObject(json.message));
        break;
      case "message_delta":
        this.readEnding(asObject(json.delta), json.usage);
        break;
      case "message_stop":
        this.isComplete = true;
        break;
      case "error":
        throw readProviderError("messages", json);
    }
  }

  whole(body: JsonObject): void {
    if (body.error) throw readProviderError("messages", body);
    this.readMessage(body);
    if (!body.stop_reason) this.readEnding(body, body.usage);
    this.isComplete = Array.isArray(body.content);
  }

  end(): boolean {
    this.stop();
    return this.isComplete && this.reply.ending !== undefined;
  }

  private readMessage(message: JsonObject): void {
    this.readUsage(message.usage);
    for (const block of asObjects(message.content)) this.start(block);
    this.stop();
    if (message.stop_reason) this.readEnding(message, message.usage);
  }

  private readEnding({ stop_reason: reason, stop_sequence, stop_details }: JsonObject, usage: unknown): void {
    this.readUsage(usage);
    this.reply.hasFinalUsage = isCount(this.counts.input_tokens) && isCount(asObject(usage).output_tokens);
    const explanation = asText(asObject(stop_details).explanation) || undefined;
    this.reply.ending = {
      reason: FINISH_REASONS.get(reason) ?? "stop",
      stopSequence: asText(stop_sequence) || undefined,
      explanation,
      failure: FAILURES.has(reason) ? asText(reason) : undefined,
    };
  }

  private readUsage(stated: unknown): void {
    if (!isObject(stated)) return;
    for (const name in stated) this.counts[name] = stated[name] ?? this.counts[name];
    this.reply.usage = readCounts(this.counts);
    if (!stated.iterations) return;
    const sideWork = asObjects(stated.iterations).filter(({ type }) => type !== "message");
    this.reply.sideUsage = sideWork.map((work) => ({
      model: asText(work.model) || undefined,
      usage: readCounts(work),
    }));
  }

  private start(block: JsonObject): void {
    const { reply } = this;
    this.stop();
    this.block = block;
    if (block.type === "text") {
      reply.text(asText(block.text));
      this.citations = asObjects(block.citations);
    } else if (block.type === "thinking") reply.reasoning(asText(block.thinking)).signature = asText(block.signature);
    else if (block.type === "redacted_thinking") reply.reasoning("").redacted = block.data;
    else if (block.type === "tool_use") {
      reply.call({ id: asText(block.id), name: asText(block.name) });
      if (unlessEmpty(asObject(block.input))) reply.append(stringifyJson(block.input));
    }
  }

  private readDelta(delta: JsonObject): void {
    const { reply } = this;
    if (delta.type === "text_delta") reply.text(asText(delta.text));
    else if (delta.type === "thinking_delta") reply.reasoning(asText(delta.thinking));
    else if (delta.type === "signature_delta") {
      const data = reply.reasoning("");
      data.signature = asText(data.signature) + asText(delta.signature);
    } else if (delta.type === "citations_delta") this.citations.push(asObject(delta.citation));
    else if (this.block?.type === "tool_use") reply.append(asText(delta.partial_json));
    else this.hostedInput += asText(delta.partial_json);
  }

  private stop(): void {
    const { reply, block } = this;
    if (!block) return;
    this.block = undefined;
    if (this.citations.length) this.cite(this.citations.splice(0));
    if (block.type === "web_search_tool_result") this.addSearch(block);
    else if (block.type !== "text" && !reply.current) {
      const whole = this.hostedInput ? { ...block, input: parseObject(this.hostedInput) ?? {} } : block;
      this.queries.set(block.id, asText(asObject(whole.input).query));
      reply.opaque(whole);
    }
    this.hostedInput = "";
    reply.close();
  }

  private cite(citations: JsonObject[]): void {
    const part = this.reply.current;
    if (part?.type !== "text") return;
    part.native = this.reply.native({ citations });
    for (const { url, title, cited_text } of citations) {
      this.reply.cite({
        url: asText(url),
        title: asText(title),
        start: 0,
        end: part.text.length,
        quote: asText(cited_text),
      });
    }
  }

  private addSearch(result: JsonObject): void {
    this.reply.add({
      type: "search",
      query: this.queries.get(result.tool_use_id) ?? "",
      sources: asObjects(result.content).map(({ url, title }) => ({ url: asText(url), title: asText(title) })),
      native: this.reply.native(result),
    });
  }
}

function readCounts(counts: JsonObject): Usage {
  const lifetimes = asObject(counts.cache_creation);
  const written = count(counts.cache_creation_input_tokens);
  const writtenLong = Math.min(count(lifetimes.ephemeral_1h_input_tokens), written);
  const output = count(counts.output_tokens);
  return {
    input: count(counts.input_tokens),
    cacheRead: count(counts.cache_read_input_tokens),
    cacheWrite5m: written - writtenLong,
    cacheWrite1h: writtenLong,
    output,
    reasoning: Math.min(count(asObject(counts.output_tokens_details).thinking_tokens), output),
    webSearches: count(asObject(counts.server_tool_use).web_search_requests),
    serviceTier: counts.speed === "fast" ? "fast" : asText(counts.service_tier) || undefined,
  };
}
