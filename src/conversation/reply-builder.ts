import type { JsonObject } from "./json.ts";
import { announce, type Ending, type ReplyListener } from "./reply.ts";
import type { AssistantPart, CallPart, Citation, Native, ReasoningPart, RefusalPart, TextPart } from "./turns.ts";
import { noUsage, type Usage } from "./usage.ts";

type GrowingPart = TextPart | RefusalPart | ReasoningPart | CallPart;

/** Folds what a provider sends, streamed or whole, into parts, and tells a listener as it goes. */
export class ReplyBuilder {
  readonly parts: AssistantPart[] = [];
  usage: Usage = noUsage();
  /** The provider has given its final count. */
  hasFinalUsage = false;
  /** Billed work that `usage` leaves out, such as a compaction or another model's advice. */
  sideUsage: { model?: string; usage: Usage }[] = [];
  /** Set once the provider has said why it stopped. */
  ending?: Ending;
  /** The provider's id for the reply. */
  id?: string;
  private readonly origin: string;
  private readonly listener: ReplyListener | undefined;
  private growing?: GrowingPart;

  constructor(origin: string, listener?: ReplyListener) {
    this.origin = origin;
    this.listener = listener;
  }

  /** The part that is still open. */
  get current(): GrowingPart | undefined {
    return this.growing;
  }

  native(data: JsonObject): Native {
    return { origin: this.origin, data };
  }

  /** Continues the open text, or starts a new one. Empty text starts nothing. */
  text(text: string, phase?: string): void {
    if (!text) return;
    if (this.growing?.type !== "text") this.open({ type: "text", text: "", phase });
    this.append(text);
  }

  refusal(text: string): void {
    if (!text) return;
    if (this.growing?.type !== "refusal") this.open({ type: "refusal", text: "" });
    this.append(text);
  }

  /** Continues the open reasoning, or starts it, and returns the data that must go back with it. */
  reasoning(text: string): JsonObject {
    let native = this.growing?.type === "reasoning" ? this.growing.native : undefined;
    if (!native) {
      native = this.native({});
      this.open({ type: "reasoning", text: "", native });
    }
    this.append(text);
    return native.data;
  }

  call(call: Omit<CallPart, "type" | "input">): void {
    this.open({ type: "call", input: "", ...call });
  }

  /** Adds to the open part's text or input. */
  append(text: string): void {
    const part = this.growing;
    if (!text || !part) return;
    if (part.type === "call") part.input += text;
    else part.text += text;
    this.listener?.delta(text);
  }

  cite(citation: Citation): void {
    if (this.growing?.type !== "text" || !citation.url) return;
    this.growing.citations ??= [];
    this.growing.citations.push(citation);
  }

  /** Adds a part that arrived complete. */
  add(part: AssistantPart): void {
    this.close();
    this.parts.push(part);
    if (this.listener) announce(part, this.listener);
  }

  opaque(data: JsonObject): void {
    this.add({ type: "opaque", native: this.native(data) });
  }

  close(): void {
    const part = this.growing;
    if (!part) return;
    if (part.type === "call" && !part.input && !part.freeform) this.append("{}");
    this.growing = undefined;
    this.listener?.close(part);
  }

  private open(part: GrowingPart): void {
    this.close();
    this.growing = part;
    this.parts.push(part);
    this.listener?.open(part);
  }
}
