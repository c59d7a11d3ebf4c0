import { carrierOf, needsCarrier, writeCarrier } from "../../conversation/carrier.ts";
import type { GatewayError } from "../../conversation/errors.ts";
import { mintId } from "../../conversation/ids.ts";
import { type JsonObject, parseObject, stringifyJson } from "../../conversation/json.ts";
import type { FinishReason, Reply } from "../../conversation/reply.ts";
import { type AssistantPart, callsOf } from "../../conversation/turns.ts";
import { totalInput, type Usage } from "../../conversation/usage.ts";
import { inputObject } from "../call-input.ts";
import type { Frame, ReplyContext, ReplyWriter, Send } from "../codec.ts";
import { writeError } from "./errors.ts";
import { writeGrounding } from "./grounding.ts";
import { writeMedia } from "./write-request.ts";

const FINISH_REASONS: Record<FinishReason, string> = {
  stop: "STOP",
  stop_sequence: "STOP",
  tool_calls: "STOP",
  length: "MAX_TOKENS",
  context_full: "MAX_TOKENS",
  paused: "MAX_TOKENS",
  filtered: "SAFETY",
};

/** Text is sent as it comes. Calls are sent whole and last, so that the first can carry all of the turn's reasoning. */
export class GeminiWriter implements ReplyWriter {
  body: JsonObject | undefined;
  private readonly context: ReplyContext;
  private readonly send: Send | undefined;
  private readonly showsThoughts: boolean;
  /** The parts of a plain reply. */
  private readonly parts: JsonObject[] = [];
  private openType?: AssistantPart["type"];
  private readonly responseId = mintId("resp");
  private chunkEnd = "";

  constructor(context: ReplyContext, send?: Send) {
    this.context = context;
    this.send = send;
    this.showsThoughts = context.request.settings.reasoning?.show === true;
  }

  open(part: AssistantPart): void {
    this.openType = part.type;
  }

  delta(text: string): void {
    const isThought = this.openType === "reasoning";
    if (!this.send || this.openType === "call" || (isThought && !this.showsThoughts)) return;
    this.sendPart(`{"text":${JSON.stringify(text)}${isThought ? ',"thought":true' : ""}}`);
  }

  close(part: AssistantPart): void {
    if (this.send) {
      if (part.type === "media") this.sendPart(JSON.stringify(writeMedia(part)));
      return;
    }
    if (part.type === "media") this.parts.push(writeMedia(part));
    else if (part.type === "text" || part.type === "refusal") this.addText(part.text);
    else if (part.type === "reasoning" && part.text && this.showsThoughts) {
      this.parts.push({ text: part.text, thought: true });
    }
  }

  finish(reply: Reply): void {
    // A call that the limit cut short must not be run with what there is of it.
    const isWhole = (input: string) => FINISH_REASONS[reply.reason] !== "MAX_TOKENS" || parseObject(input);
    const calls = callsOf(reply.parts).filter(({ input }) => isWhole(input));
    const callParts: JsonObject[] = calls.map(({ id, name, input }) => ({
      functionCall: { id, name, args: inputObject(input) },
    }));
    const parts = [...this.parts, ...callParts];
    if (calls.length || needsCarrier(reply.parts)) {
      if (parts.length === 0 || parts.at(-1)?.thought) parts.push({ text: "" });
      Object.assign(callParts[0] ?? parts.at(-1) ?? {}, {
        thoughtSignature: writeCarrier(carrierOf(reply.parts, this.context.provenance)),
      });
    }
    const isRefusal = reply.reason === "stop" && reply.parts.some(({ type }) => type === "refusal");
    const candidate = {
      content: { role: "model", parts: parts.length ? parts : [{ text: "" }] },
      finishReason: isRefusal ? "SAFETY" : FINISH_REASONS[reply.reason],
      finishMessage: reply.explanation,
      groundingMetadata: writeGrounding(reply.parts),
      index: 0,
    };
    const body = { candidates: [candidate], usageMetadata: writeUsage(reply.usage), ...this.identity() };
    if (this.send) this.send(undefined, stringifyJson(body));
    else this.body = body;
  }

  relay({ data, json }: Frame): void {
    if (json) this.send?.(undefined, data);
  }

  fail(error: GatewayError): void {
    this.send?.(undefined, JSON.stringify(writeError(error).body));
  }

  /** A comment would make Gemini CLI lose the rest of the stream. */
  keepAlive(): void {
    this.send?.(undefined, '{"candidates":[{"content":{"role":"model","parts":[]},"index":0}]}');
  }

  private addText(text: string): void {
    const last = this.parts.at(-1);
    if (typeof last?.text === "string" && !last.thought) last.text += text;
    else this.parts.push({ text });
  }

  private identity(): JsonObject {
    return { modelVersion: this.context.model, responseId: this.responseId };
  }

  private sendPart(part: string): void {
    this.chunkEnd ||= `]},"index":0}],${JSON.stringify(this.identity()).slice(1)}`;
    this.send?.(undefined, `{"candidates":[{"content":{"role":"model","parts":[${part}${this.chunkEnd}`);
  }
}

function writeUsage(usage: Usage): JsonObject {
  const prompt = totalInput(usage);
  return {
    promptTokenCount: prompt,
    cachedContentTokenCount: usage.cacheRead || undefined,
    candidatesTokenCount: usage.output - usage.reasoning,
    thoughtsTokenCount: usage.reasoning || undefined,
    totalTokenCount: prompt + usage.output,
  };
}
