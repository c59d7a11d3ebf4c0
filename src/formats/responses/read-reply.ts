import { mintId } from "../../conversation/ids.ts";
import { isObject, type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import type { MediaPart } from "../../conversation/turns.ts";
import { count } from "../../conversation/usage.ts";
import type { Frame, ReplyReader } from "../codec.ts";
import { readCitation } from "../openai/citations.ts";
import { readUsage } from "../openai/usage.ts";
import { failedGeneration, readProviderError } from "../provider-error.ts";
import { builtInBy } from "./built-in-tools.ts";

/** The item whose deltas are being passed on. */
interface LiveItem {
  index: number;
  phase?: string;
  /** What its deltas have added up to. Its final form can hold more, or be all that a server sends. */
  text: string;
  refusal: string;
}

/** An item that began while another was live, as when a server interleaves calls. */
interface WaitingItem {
  item: JsonObject;
  deltas: [type: string, delta: string][];
  isDone: boolean;
}

export class ResponsesReader implements ReplyReader {
  private readonly reply: ReplyBuilder;
  private live?: LiveItem;
  private readonly finished = new Set<number>();
  private readonly waiting = new Map<number, WaitingItem>();

  constructor(reply: ReplyBuilder) {
    this.reply = reply;
  }

  event({ json }: Frame): void {
    if (!json) return;
    const index = count(json.output_index);
    switch (json.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
      case "response.function_call_arguments.delta":
      case "response.custom_tool_call_input.delta":
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
      case "response.reasoning.delta":
        this.readDelta(json.type, index, asText(json.delta));
        break;
      case "response.reasoning_summary_part.added":
        if (count(json.summary_index) > 0) this.readDelta(json.type, index, "\n\n");
        break;
      case "response.output_item.added":
        if (this.finished.has(index)) break;
        if (!this.live) this.start(index, asObject(json.item));
        else if (this.live.index !== index) {
          this.waiting.set(index, { item: asObject(json.item), deltas: [], isDone: false });
        }
        break;
      case "response.output_item.done":
        this.itemDone(index, asObject(json.item));
        break;
      case "response.created":
        this.reply.id = asText(asObject(json.response).id);
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        this.whole({ ...asObject(json.response), status: json.type.slice("response.".length) });
        break;
      default:
        if (json.type === "error" || json.error) throw readProviderError("responses", json);
    }
  }

  whole(response: JsonObject): void {
    const { reply } = this;
    const { status = "completed", usage } = response;
    reply.id = asText(response.id) || reply.id;
    if (isObject(usage)) readUsage(usage, response.service_tier, reply);
    if (response.error) throw readProviderError("responses", response);
    if (status === "failed" || status === "cancelled") throw failedGeneration(status);
    const hasEnded = status === "completed" || status === "incomplete";
    if (!hasEnded || !(response.output || usage || this.finished.size)) return;

    const output = asObjects(response.output);
    // Some servers leave items out of the last event, and then positions in it say nothing.
    if (output.length > this.finished.size) for (const [index, item] of output.entries()) this.itemDone(index, item);
    while (this.live) this.advance({}, this.live);
    const searches = asObject(asObject(response.tool_usage).web_search).num_requests;
    if (searches !== undefined) reply.usage.webSearches = count(searches);
    const cause = asObject(response.incomplete_details).reason === "content_filter" ? "filtered" : "length";
    reply.ending = { reason: status === "completed" ? "stop" : cause };
  }

  end(): boolean {
    return this.reply.ending !== undefined;
  }

  private start(index: number, item: JsonObject): LiveItem {
    const { type } = item;
    if (type === "reasoning") this.reply.reasoning("");
    else if (type === "function_call" || type === "custom_tool_call") {
      const namespace = asText(item.namespace) || undefined;
      const freeform = type === "custom_tool_call" || undefined;
      this.reply.call({
        id: asText(item.call_id) || asText(item.id) || mintId("call"),
        name: asText(item.name),
        namespace,
        freeform,
      });
    }
    this.live = { index, phase: asText(item.phase) || undefined, text: "", refusal: "" };
    return this.live;
  }

  private readDelta(type: string, index: number, delta: string): void {
    const isText = type === "response.output_text.delta";
    const live = this.live ?? (isText && !this.finished.has(index) ? this.start(index, {}) : undefined);
    if (live?.index !== index) {
      this.waiting.get(index)?.deltas.push([type, delta]);
      return;
    }
    if (type === "response.refusal.delta") {
      live.refusal += delta;
      this.reply.refusal(delta);
      return;
    }
    live.text += delta;
    if (isText) this.reply.text(delta, live.phase);
    else this.reply.append(delta);
  }

  private itemDone(index: number, item: JsonObject): void {
    if (this.finished.has(index)) return;
    if (this.live && this.live.index !== index) {
      this.waiting.set(index, { item, deltas: [], isDone: true });
      return;
    }
    this.advance(item, this.live ?? this.start(index, item));
  }

  /** Finishes the live item, and catches up with those that waited for it. */
  private advance(item: JsonObject, current: LiveItem): void {
    this.finish(item, current);
    for (const [next, waiting] of this.waiting) {
      this.waiting.delete(next);
      const live = this.start(next, waiting.item);
      for (const [type, delta] of waiting.deltas) this.readDelta(type, next, delta);
      if (!waiting.isDone) return;
      this.finish(waiting.item, live);
    }
  }

  private finish(item: JsonObject, live: LiveItem): void {
    const { reply } = this;
    const builtIn = item.execution === "server" ? undefined : builtInBy("callType", item.type);
    if (item.type === "message") this.finishMessage(item, live);
    else if (item.type === "reasoning") this.finishReasoning(item, live);
    else if (reply.current?.type === "call") reply.append(restOf(asText(item.arguments ?? item.input), live.text));
    else if (item.type === "web_search_call") this.addSearch(item);
    else if (item.type === "image_generation_call" && item.result) reply.add(readGeneratedImage(item));
    else if (builtIn) {
      reply.add({
        type: "call",
        id: asText(item.call_id),
        name: builtIn.name,
        input: stringifyJson(item[builtIn.inputField] ?? {}),
      });
    } else if (item.type) reply.opaque({ type: item.type });
    reply.close();
    this.finished.add(live.index);
    this.live = undefined;
  }

  private finishMessage(item: JsonObject, live: LiveItem): void {
    const content = asObjects(item.content);
    this.reply.text(restOf(content.map(({ text }) => asText(text)).join(""), live.text), live.phase);
    let offset = 0;
    for (const { text, annotations } of content) {
      for (const citation of asObjects(annotations).map(readCitation)) {
        this.reply.cite({ ...citation, start: citation.start + offset, end: citation.end + offset });
      }
      offset += asText(text).length;
    }
    this.reply.refusal(restOf(content.map(({ refusal }) => asText(refusal)).join(""), live.refusal));
  }

  private finishReasoning(item: JsonObject, live: LiveItem): void {
    const isRaw = asList(item.content).length > 0;
    const paragraphs = asObjects(isRaw ? item.content : item.summary).map(({ text }) => asText(text));
    Object.assign(this.reply.reasoning(restOf(paragraphs.join("\n\n"), live.text)), {
      id: item.id,
      encrypted: item.encrypted_content ?? undefined,
      raw: isRaw || undefined,
      paragraphs: paragraphs.length > 1 && !isRaw ? paragraphs : undefined,
    });
  }

  private addSearch(item: JsonObject): void {
    const { reply } = this;
    const action = asObject(item.action);
    if ((action.type ?? "search") === "search" && item.status !== "failed") reply.usage.webSearches++;
    reply.add({
      type: "search",
      query: asText(action.query ?? asList(action.queries)[0] ?? action.url),
      sources: asObjects(action.sources).flatMap(({ url }) => (typeof url === "string" ? { url, title: url } : [])),
      native: reply.native({ type: item.type, id: item.id, status: item.status, action: item.action }),
    });
  }
}

function restOf(whole: string, streamed: string): string {
  return whole.length > streamed.length && whole.startsWith(streamed) ? whole.slice(streamed.length) : "";
}

export function readGeneratedImage(item: JsonObject): MediaPart {
  const mediaType = `image/${asText(item.output_format) || "png"}`;
  return { type: "media", kind: "image", source: { type: "base64", mediaType, data: asText(item.result) } };
}
