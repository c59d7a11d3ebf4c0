import type { GatewayError } from "../../conversation/errors.ts";
import { mintId } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import type { FinishReason, Reply } from "../../conversation/reply.ts";
import type { AssistantPart } from "../../conversation/turns.ts";
import type { Usage } from "../../conversation/usage.ts";
import type { Frame, ReplyContext, ReplyWriter, Send } from "../codec.ts";
import { ContentBlocks } from "./content-blocks.ts";
import { writeError } from "./errors.ts";

const STOP_REASONS: Record<FinishReason, string> = {
  stop: "end_turn",
  stop_sequence: "stop_sequence",
  tool_calls: "tool_use",
  length: "max_tokens",
  paused: "max_tokens",
  context_full: "model_context_window_exceeded",
  filtered: "refusal",
};

export class MessagesWriter implements ReplyWriter {
  body: JsonObject | undefined;
  private readonly context: ReplyContext;
  private readonly send: Send | undefined;
  private content?: ContentBlocks;

  constructor(context: ReplyContext, send?: Send) {
    this.context = context;
    this.send = send;
  }

  open(part: AssistantPart): void {
    this.begin().open(part);
  }

  delta(text: string): void {
    this.content?.delta(text);
  }

  close(part: AssistantPart): void {
    this.content?.close(part);
  }

  finish(reply: Reply): void {
    const content = this.begin();
    content.finish();
    const isRefusal =
      reply.reason === "filtered" || (reply.reason === "stop" && reply.parts.some(({ type }) => type === "refusal"));
    const ending = {
      stop_reason: isRefusal ? "refusal" : STOP_REASONS[reply.reason],
      stop_sequence: reply.stopSequence ?? null,
      stop_details: isRefusal ? { type: "refusal", category: null, explanation: reply.explanation ?? null } : null,
    };
    if (!this.send) this.body = this.message(content.blocks, ending, reply.usage);
    this.send?.(
      "message_delta",
      JSON.stringify({ type: "message_delta", delta: ending, usage: writeUsage(reply.usage) }),
    );
    this.send?.("message_stop", '{"type":"message_stop"}');
  }

  relay({ event, data, json }: Frame): void {
    // The SDK skips a frame that has no event name.
    if (json) this.send?.(event ?? asText(json.type), data);
  }

  fail(error: GatewayError): void {
    this.send?.("error", stringifyJson(writeError(error).body));
  }

  keepAlive(): void {
    this.send?.("ping", '{"type":"ping"}');
  }

  private begin(): ContentBlocks {
    if (this.content) return this.content;
    const ending = { stop_reason: null, stop_sequence: null, stop_details: null };
    this.send?.(
      "message_start",
      JSON.stringify({ type: "message_start", message: this.message([], ending, this.context.usage()) }),
    );
    this.content = new ContentBlocks(this.context.provenance, this.send);
    return this.content;
  }

  private message(content: JsonObject[], ending: JsonObject, usage: Usage): JsonObject {
    const { model } = this.context;
    return {
      id: mintId("msg"),
      type: "message",
      role: "assistant",
      model,
      content,
      ...ending,
      usage: writeUsage(usage),
    };
  }
}

function writeUsage(usage: Usage): JsonObject {
  return {
    input_tokens: usage.input,
    cache_creation_input_tokens: usage.cacheWrite5m + usage.cacheWrite1h,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation: { ephemeral_5m_input_tokens: usage.cacheWrite5m, ephemeral_1h_input_tokens: usage.cacheWrite1h },
    output_tokens: usage.output,
    output_tokens_details: { thinking_tokens: usage.reasoning },
    server_tool_use: usage.webSearches ? { web_search_requests: usage.webSearches, web_fetch_requests: 0 } : null,
  };
}
