import { CarrierTrail, type Provenance } from "../../conversation/carrier.ts";
import { mintId } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import type { ReplyListener } from "../../conversation/reply.ts";
import type { Tool } from "../../conversation/request.ts";
import type { AssistantPart, CallPart, RefusalPart, TextPart } from "../../conversation/turns.ts";
import { inputObject } from "../call-input.ts";
import { writeCitation } from "../openai/citations.ts";
import { type BuiltInTool, builtInBy } from "./built-in-tools.ts";
import type { Events } from "./events.ts";

/** An item that has been announced and not yet finished. */
type OpenItem =
  | { type: "message"; part: TextPart | RefusalPart; text: string; annotations: JsonObject[] }
  | { type: "reasoning"; text: string }
  | { type: "call"; part: CallPart };

/**
 * Turns parts into a response's output items, and streams them where there are events. An item is finished only when
 * the next part is known: texts in a row make one message, and reasoning carries the signature of what follows it.
 */
export class OutputItems implements ReplyListener {
  readonly items: JsonObject[] = [];
  private readonly events: Events | undefined;
  private readonly tools: readonly Tool[];
  private readonly trail: CarrierTrail;
  private current?: OpenItem;
  private item: JsonObject = {};
  /** The JSON members that tie an event to the open item. */
  private place = "";
  private hasJoinedTexts = false;

  constructor(provenance: Provenance, tools: readonly Tool[], events?: Events) {
    this.events = events;
    this.tools = tools;
    this.trail = new CarrierTrail(provenance);
  }

  open(part: AssistantPart): void {
    const { current } = this;
    const before = current?.type === "message" ? current.part : undefined;
    if (part.type === "text" && before?.type === "text" && before.phase === part.phase) {
      this.hasJoinedTexts = true;
      return;
    }
    if (part.type === "call" && part.native && current?.type !== "reasoning") this.startReasoning();
    this.finishItem("completed", part);
    if (part.type === "reasoning") this.startReasoning();
    else if (part.type === "text" || part.type === "refusal") this.startMessage(part);
    else if (part.type === "call" && !this.builtInOf(part)) this.startCall(part);
  }

  delta(text: string): void {
    const { current } = this;
    if (current?.type === "call") {
      const name = current.part.freeform ? "custom_tool_call_input" : "function_call_arguments";
      this.events?.emitJson(`response.${name}.delta`, `${this.place},"delta":${JSON.stringify(text)}`);
    } else if (current?.type === "message") {
      const type = current.part.type === "text" ? "response.output_text.delta" : "response.refusal.delta";
      this.events?.emitJson(type, `${this.place},"content_index":0,"delta":${JSON.stringify(text)},"logprobs":[]`);
    } else if (current) {
      if (!current.text) {
        this.emit("reasoning_summary_part.added", { summary_index: 0, part: { type: "summary_text", text: "" } });
      }
      current.text += text;
      this.events?.emitJson(
        "response.reasoning_summary_text.delta",
        `${this.place},"summary_index":0,"delta":${JSON.stringify(text)}`,
      );
    }
  }

  close(part: AssistantPart): void {
    const { current } = this;
    this.trail.add(part);
    if (current?.type === "message" && (part.type === "text" || part.type === "refusal")) {
      const citations = part.type === "text" ? part.citations : undefined;
      for (const citation of citations ?? []) {
        const annotation = { type: "url_citation", ...writeCitation(citation, current.text.length) };
        const annotation_index = current.annotations.push(annotation) - 1;
        this.emit("output_text.annotation.added", { content_index: 0, annotation_index, annotation });
      }
      current.text += part.text;
    } else if (current?.type === "call" && part.type === "call") current.part = part;
    else this.addWhole(part);
  }

  /** `status` is the last item's: it is incomplete where the output was cut short. */
  finish(status: string): void {
    const owesCarrier = this.hasJoinedTexts || this.trail.uncarried.some((part) => part.native);
    if (owesCarrier && this.current?.type !== "reasoning") {
      this.finishItem(status);
      this.startReasoning();
    }
    this.finishItem(status);
  }

  private builtInOf({ name, namespace }: CallPart): BuiltInTool | undefined {
    const builtIn = namespace ? undefined : builtInBy("name", name);
    return builtIn && this.tools.some((tool) => tool.type === "function" && tool.builtIn === name)
      ? builtIn
      : undefined;
  }

  /** Adds the items that have no deltas. */
  private addWhole(part: AssistantPart): void {
    const builtIn = part.type === "call" && this.builtInOf(part);
    if (builtIn) {
      const input = { [builtIn.inputField]: inputObject(part.input) };
      this.start(builtIn.idPrefix, { type: builtIn.callType, call_id: part.id, ...builtIn.constants, ...input });
    } else if (part.type === "search") {
      const sources = part.sources.map(({ url }) => ({ type: "url", url }));
      this.start("ws", { type: "web_search_call", action: { type: "search", query: part.query, sources } });
    } else if (part.type === "media" && part.source.type === "base64") {
      this.start("ig", {
        type: "image_generation_call",
        output_format: part.source.mediaType.slice(6),
        result: part.source.data,
      });
    } else return;
    this.done({ status: "completed" });
  }

  private startReasoning(): void {
    this.finishItem("completed");
    this.current = { type: "reasoning", text: "" };
    this.start("rs", { type: "reasoning", summary: [], status: undefined });
  }

  private startMessage(part: TextPart | RefusalPart): void {
    this.current = { type: "message", part, text: "", annotations: [] };
    this.start("msg", {
      type: "message",
      role: "assistant",
      content: [],
      phase: part.type === "text" ? part.phase : undefined,
    });
    this.emit("content_part.added", { content_index: 0, part: contentPart(part.type, "", []) });
  }

  private startCall(part: CallPart): void {
    this.current = { type: "call", part };
    const call = { call_id: part.id, name: part.name, namespace: part.namespace };
    if (part.freeform) this.start("ctc", { type: "custom_tool_call", ...call, input: "" });
    else this.start("fc", { type: "function_call", ...call, arguments: "" });
  }

  private finishItem(status: string, next?: AssistantPart): void {
    const { current } = this;
    this.current = undefined;
    if (current?.type === "message") {
      const { text, annotations } = current;
      const part = contentPart(current.part.type, text, annotations);
      if (current.part.type === "text") this.emit("output_text.done", { content_index: 0, text, logprobs: [] });
      else this.emit("refusal.done", { content_index: 0, refusal: text });
      this.emit("content_part.done", { content_index: 0, part });
      this.done({ status, content: [part] });
    } else if (current?.type === "call") {
      const { freeform, input, name } = current.part;
      if (freeform) this.emit("custom_tool_call_input.done", { input });
      else this.emit("function_call_arguments.done", { name, arguments: input });
      this.done({ status, [freeform ? "input" : "arguments"]: input });
    } else if (current) {
      const part = { type: "summary_text", text: current.text };
      if (part.text) {
        this.emit("reasoning_summary_text.done", { summary_index: 0, text: part.text });
        this.emit("reasoning_summary_part.done", { summary_index: 0, part });
      }
      this.done({ summary: part.text ? [part] : [], encrypted_content: this.trail.issue(next) });
    }
  }

  private start(idPrefix: string, members: JsonObject): void {
    const id = mintId(idPrefix);
    this.item = { id, status: "in_progress", ...members };
    this.place = `"item_id":"${id}","output_index":${this.items.length}`;
    this.events?.emit("response.output_item.added", { output_index: this.items.length, item: this.item });
  }

  private done(members: JsonObject): void {
    const output_index = this.items.push(Object.assign(this.item, members)) - 1;
    this.events?.emit("response.output_item.done", { output_index, item: this.item });
  }

  private emit(name: string, members: JsonObject): void {
    this.events?.emitJson(`response.${name}`, `${this.place},${JSON.stringify(members).slice(1, -1)}`);
  }
}

function contentPart(type: "text" | "refusal", text: string, annotations: JsonObject[]): JsonObject {
  return type === "text" ? { type: "output_text", text, annotations, logprobs: [] } : { type, refusal: text };
}
