import { carrierOf, needsCarrier, writeCarrier } from "../../conversation/carrier.ts";
import type { GatewayError } from "../../conversation/errors.ts";
import { mintId } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asList, asObject } from "../../conversation/loose.ts";
import type { FinishReason, Reply } from "../../conversation/reply.ts";
import { type AssistantPart, type CallPart, callsOf, textOf } from "../../conversation/turns.ts";
import { totalInput, type Usage } from "../../conversation/usage.ts";
import type { Frame, ReplyContext, ReplyWriter, Send } from "../codec.ts";
import { urlOf } from "../media.ts";
import { writeCitation } from "../openai/citations.ts";
import { errorObject } from "../openai/errors.ts";
import { ChunkRepair } from "./chunk-repair.ts";

const FINISH_REASONS: Record<FinishReason, string> = {
  stop: "stop",
  stop_sequence: "stop",
  tool_calls: "tool_calls",
  length: "length",
  context_full: "length",
  paused: "length",
  filtered: "content_filter",
};

export class ChatWriter implements ReplyWriter {
  body: JsonObject | undefined;
  private readonly context: ReplyContext;
  private readonly send: Send | undefined;
  private readonly wantsUsage: boolean;
  /** Every chunk's JSON up to its choices. Set when the stream opens. */
  private envelope = "";
  private part?: AssistantPart;
  private callIndex = -1;
  private repairs?: ChunkRepair;

  constructor(context: ReplyContext, send?: Send) {
    this.context = context;
    this.send = send;
    this.wantsUsage = asObject(context.request.body.stream_options).include_usage === true;
  }

  open(part: AssistantPart): void {
    if (!this.send) return;
    this.part = part;
    if (part.type === "call") {
      this.sendDelta({ tool_calls: [{ index: ++this.callIndex, ...writeCall({ ...part, input: "" }) }] });
    } else if (part.type === "media") this.sendDelta({ images: writeImages([part]) });
    else this.begin();
  }

  delta(text: string): void {
    const { part } = this;
    if (!part) return;
    const json = JSON.stringify(text);
    if (part.type === "text") this.sendChoice(`{"content":${json}}`);
    else if (part.type === "refusal") this.sendChoice(`{"refusal":${json}}`);
    else if (part.type === "call") {
      const fragment = part.freeform ? `"custom":{"input":${json}}` : `"function":{"arguments":${json}}`;
      this.sendChoice(`{"tool_calls":[{"index":${this.callIndex},${fragment}}]}`);
    } else this.sendChoice(`{"reasoning_content":${json},"reasoning_details":{"type":"thinking","thinking":${json}}}`);
  }

  close(): void {}

  finish(reply: Reply): void {
    const { parts } = reply;
    const signature = needsCarrier(parts) ? writeCarrier(carrierOf(parts, this.context.provenance)) : undefined;
    const annotations = writeAnnotations(parts);
    const finishReason = FINISH_REASONS[reply.reason];
    if (!this.send) {
      const message = Object.assign(writeMessage(reply, signature), { annotations });
      const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReason }];
      this.body = Object.assign(this.head("chat.completion"), { choices, usage: this.writeUsage(reply.usage) });
      return;
    }
    this.begin();
    if (reply.explanation) this.sendDelta({ refusal: reply.explanation });
    if (annotations) this.sendDelta({ annotations });
    // Some clients join the deltas' strings and others keep the last delta, so one last delta holds the whole carrier.
    if (signature) this.sendDelta({ reasoning_details: { type: "thinking", thinking: "", signature } });
    this.sendChoice("{}", `"${finishReason}"`);
    if (this.wantsUsage) {
      this.send(undefined, `${this.envelope}[],"usage":${JSON.stringify(this.writeUsage(reply.usage))}}`);
    }
    this.send(undefined, "[DONE]");
  }

  relay({ data, json }: Frame): void {
    // The gateway always asks for usage. A client that did not may read `choices[0]` of every chunk.
    const isUnwanted = !this.wantsUsage && json?.usage && asList(json.choices).length === 0;
    if (isUnwanted) return;
    this.repairs ??= new ChunkRepair();
    const end = json ? undefined : this.repairs.missingEnd();
    if (end) this.send?.(undefined, stringifyJson(end));
    this.send?.(undefined, json && this.repairs.repair(json) ? stringifyJson(json) : data);
  }

  fail(error: GatewayError): void {
    this.send?.(undefined, JSON.stringify({ error: errorObject(error) }));
  }

  keepAlive(): void {
    this.send?.(undefined);
  }

  private head(object: string): JsonObject {
    return {
      id: mintId("chatcmpl").replace("_", "-"),
      object,
      created: Math.floor(Date.now() / 1000),
      model: this.context.model,
    };
  }

  private begin(): void {
    if (this.envelope) return;
    this.envelope = `${JSON.stringify(this.head("chat.completion.chunk")).slice(0, -1)},"choices":`;
    this.sendChoice('{"role":"assistant","content":""}');
  }

  private sendDelta(delta: JsonObject): void {
    this.begin();
    this.sendChoice(JSON.stringify(delta));
  }

  private sendChoice(delta: string, finishReason = "null"): void {
    const usage = this.wantsUsage ? ',"usage":null' : "";
    this.send?.(undefined, `${this.envelope}[{"index":0,"delta":${delta},"finish_reason":${finishReason}}]${usage}}`);
  }

  private writeUsage(usage: Usage): JsonObject {
    const prompt = this.context.uncachedPromptTokens ? usage.input : totalInput(usage);
    const written = usage.cacheWrite5m + usage.cacheWrite1h;
    return {
      prompt_tokens: prompt,
      completion_tokens: usage.output,
      total_tokens: prompt + usage.output,
      prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: written },
      completion_tokens_details: { reasoning_tokens: usage.reasoning },
      claude_cache_tokens_details: this.context.provenance.origin.startsWith("messages:")
        ? {
            cache_creation_input_tokens: written,
            cache_read_input_tokens: usage.cacheRead,
            cache_write_5_minutes_input_tokens: usage.cacheWrite5m,
            cache_write_1_hour_input_tokens: usage.cacheWrite1h,
          }
        : undefined,
    };
  }
}

function writeMessage({ parts, explanation = "" }: Reply, signature: string | undefined): JsonObject {
  let thinking = "";
  let refusal = "";
  for (const part of parts) {
    if (part.type === "reasoning") thinking += part.text;
    else if (part.type === "refusal") refusal += part.text;
  }
  const calls = callsOf(parts);
  return {
    role: "assistant",
    content: textOf(parts) || (calls.length || refusal ? null : ""),
    refusal: refusal + explanation || null,
    tool_calls: calls.length ? calls.map(writeCall) : undefined,
    images: writeImages(parts),
    // Both are always there, because programs read them as attributes.
    reasoning_content: thinking || null,
    reasoning_details: signature ? { type: "thinking", thinking, signature } : null,
  };
}

export function writeCall({ id, name, input, freeform }: CallPart): JsonObject {
  return freeform
    ? { id, type: "custom", custom: { name, input } }
    : { id, type: "function", function: { name, arguments: input } };
}

function writeImages(parts: readonly AssistantPart[]): JsonObject[] | undefined {
  const images = parts.filter((part) => part.type === "media");
  return images.length
    ? images.map(({ source }) => ({ type: "image_url", image_url: { url: urlOf(source) } }))
    : undefined;
}

function writeAnnotations(parts: readonly AssistantPart[]): JsonObject[] | undefined {
  const annotations: JsonObject[] = [];
  let offset = 0;
  for (const part of parts) {
    if (part.type !== "text") continue;
    for (const citation of part.citations ?? []) {
      annotations.push({ type: "url_citation", url_citation: writeCitation(citation, offset) });
    }
    offset += part.text.length;
  }
  return annotations.length ? annotations : undefined;
}
