import { mintId } from "../../conversation/ids.ts";
import { isObject, type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { FinishReason } from "../../conversation/reply.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import type { Request } from "../../conversation/request.ts";
import type { Native } from "../../conversation/turns.ts";
import { count, isCount } from "../../conversation/usage.ts";
import type { Frame, ReplyReader } from "../codec.ts";
import { kindOf } from "../media.ts";
import { readProviderError } from "../provider-error.ts";
import { readGrounding } from "./grounding.ts";
import { applyPartialArg } from "./partial-args.ts";

const FINISH_REASONS = new Map<string, FinishReason>([
  ["STOP", "stop"],
  ["MAX_TOKENS", "length"],
  ["CONTINUATION", "paused"],
]);
const FILTERED = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR|ESCALATION/;

export class GeminiReader implements ReplyReader {
  private readonly reply: ReplyBuilder;
  private readonly grounding: JsonObject = {};
  /** The arguments of a call that Vertex is still streaming. */
  private args?: JsonObject;
  /** A signature on an empty part. It waits, because the citations of the text before it may still come. */
  private loneSignature?: unknown;
  /** The calls after a text wait for the same reason, where the model can search. */
  private readonly waiting: JsonObject[] = [];
  private readonly canSearch: boolean;
  private hasUsage = false;

  constructor(reply: ReplyBuilder, { webSearch }: Request) {
    this.reply = reply;
    this.canSearch = webSearch !== undefined;
  }

  event({ json }: Frame): void {
    if (json) this.whole(json);
  }

  whole(body: JsonObject): void {
    if (body.error) throw readProviderError("gemini", body);
    if (isObject(body.usageMetadata)) this.readUsage(body.usageMetadata);
    const { blockReason, blockReasonMessage } = asObject(body.promptFeedback);
    if (blockReason && blockReason !== "BLOCKED_REASON_UNSPECIFIED") {
      this.reply.ending = {
        reason: "filtered",
        explanation: asText(blockReasonMessage) || `The prompt was blocked (${asText(blockReason)}).`,
      };
    }
    for (const candidate of asList(body.candidates)) {
      if (isObject(candidate) && !candidate.index) this.readCandidate(candidate, body);
    }
  }

  end(): boolean {
    const { reply } = this;
    if (!reply.ending) return false;
    const searches = readGrounding(this.grounding, reply);
    this.readWaiting();
    this.settle();
    for (const search of searches) reply.add(search);
    reply.usage.webSearches = searches.length;
    reply.hasFinalUsage = this.hasUsage;
    return true;
  }

  private readCandidate(candidate: JsonObject, body: JsonObject): void {
    for (const part of asList(asObject(candidate.content).parts)) this.receive(asObject(part));
    if (candidate.groundingMetadata) Object.assign(this.grounding, asObject(candidate.groundingMetadata));
    const stated = asText(candidate.finishReason);
    if (!stated || stated === "FINISH_REASON_UNSPECIFIED") return;
    const explanation = asText(candidate.finishMessage) || undefined;
    const reason = FINISH_REASONS.get(stated);
    const failure = FILTERED.test(stated) ? undefined : stated;
    const resumeToken = asText(candidate.continuationToken ?? body.continuationToken) || undefined;
    this.reply.ending = reason ? { reason, resumeToken } : { reason: "filtered", explanation, failure };
  }

  private receive(part: JsonObject): void {
    const mayFollowCited = this.canSearch && this.reply.current?.type === "text";
    if (mayFollowCited && !part.text && (part.functionCall || this.waiting.length)) this.waiting.push(part);
    else {
      if (this.waiting.length) this.readWaiting();
      this.readPart(part);
    }
  }

  private readWaiting(): void {
    for (const part of this.waiting.splice(0)) this.readPart(part);
  }

  private readPart(part: JsonObject): void {
    const { reply } = this;
    const { text, thoughtSignature: signature } = part;
    const native = signature ? reply.native({ signature }) : undefined;
    if (part.functionCall) this.readCall(asObject(part.functionCall), native);
    else if (typeof text === "string" && text) this.readText(text, part.thought === true, signature);
    else if (text !== undefined || (signature && Object.keys(part).length === 1)) {
      if (signature) this.settle();
      this.loneSignature ??= signature;
    } else this.readOther(part, native);
  }

  private readOther({ inlineData, toolCall, toolResponse, thoughtSignature }: JsonObject, native?: Native): void {
    this.settle();
    const { mimeType, data } = asObject(inlineData);
    const source = { type: "base64" as const, mediaType: asText(mimeType), data: asText(data) };
    if (data) this.reply.add({ type: "media", kind: kindOf(source.mediaType), source, native });
    else this.reply.opaque({ toolCall, toolResponse, signature: thoughtSignature });
  }

  private readText(text: string, isThought: boolean, signature: unknown): void {
    const { reply } = this;
    this.settle();
    if (signature && reply.current?.native?.data.signature) reply.close();
    if (isThought) reply.reasoning(text);
    else reply.text(text);
    if (signature && reply.current) reply.current.native = reply.native({ signature });
  }

  private readCall(call: JsonObject, native: Native | undefined): void {
    if (call.name) {
      this.settle();
      this.reply.call({ id: asText(call.id) || mintId("call"), name: asText(call.name), native });
      this.args = isObject(call.args) ? call.args : {};
    }
    if (!this.args) return;
    for (const fragment of asObjects(call.partialArgs)) applyPartialArg(this.args, fragment);
    if (!call.willContinue) this.settle();
  }

  /** Passes on whatever was being held back. */
  private settle(): void {
    if (this.args) {
      this.reply.append(stringifyJson(this.args));
      this.reply.close();
      this.args = undefined;
    }
    if (this.loneSignature) this.reply.opaque({ signature: this.loneSignature });
    this.loneSignature = undefined;
  }

  private readUsage(usage: JsonObject): void {
    if (!isCount(usage.promptTokenCount)) return;
    const prompt = count(usage.promptTokenCount);
    const cacheRead = Math.min(count(usage.cachedContentTokenCount), prompt);
    const reasoning = count(usage.thoughtsTokenCount);
    const tier = /flex|priority/i.exec(asText(usage.serviceTier ?? usage.trafficType));
    this.hasUsage = isCount(usage.candidatesTokenCount ?? 0);
    this.reply.usage = {
      input: prompt - cacheRead + count(usage.toolUsePromptTokenCount),
      cacheRead,
      cacheWrite5m: 0,
      cacheWrite1h: 0,
      output: count(usage.candidatesTokenCount) + reasoning,
      reasoning,
      webSearches: 0,
      serviceTier: tier?.[0].toLowerCase(),
    };
  }
}
