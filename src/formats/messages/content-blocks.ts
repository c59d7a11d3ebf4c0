import { CarrierTrail, type Provenance } from "../../conversation/carrier.ts";
import { mintId } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObjects } from "../../conversation/loose.ts";
import type { ReplyListener } from "../../conversation/reply.ts";
import type { AssistantPart, SearchPart, TextPart } from "../../conversation/turns.ts";
import { inputObject } from "../call-input.ts";
import type { Send } from "../codec.ts";
import { writeSource } from "./write-request.ts";

/** Marks a citation that did not come from Anthropic, which would refuse it in a later request. */
const NO_INDEX = "dragoman";

export function hasForeignCitation(block: JsonObject): boolean {
  return asObjects(block.citations).some((cited) => cited.encrypted_index === NO_INDEX);
}

/** Turns parts into a message's content blocks, and streams them where there is somewhere to send. */
export class ContentBlocks implements ReplyListener {
  readonly blocks: JsonObject[] = [];
  private readonly send: Send | undefined;
  private readonly trail: CarrierTrail;
  /** The JSON of the open block's deltas, up to their text. */
  private deltaStart = "";
  /** A thinking block stays open until the next part is known, so that its signature can carry that part's too. */
  private unsigned?: JsonObject;

  constructor(provenance: Provenance, send?: Send) {
    this.send = send;
    this.trail = new CarrierTrail(provenance);
  }

  open(part: AssistantPart): void {
    if (part.type === "call" && part.native && !this.unsigned) this.startThinking();
    this.sign(part);
    if (part.type === "reasoning") this.startThinking();
    else if (part.type === "text" || part.type === "refusal") {
      this.start({ type: "text", text: "" }, "text_delta", "text");
    } else if (part.type === "call") {
      this.start({ type: "tool_use", id: part.id, name: part.name, input: {} }, "input_json_delta", "partial_json");
    }
  }

  delta(text: string): void {
    this.send?.("content_block_delta", `${this.deltaStart}${JSON.stringify(text)}}}`);
  }

  close(part: AssistantPart): void {
    this.trail.add(part);
    switch (part.type) {
      case "reasoning":
        this.update({ thinking: part.text });
        return;
      case "text":
      case "refusal":
        this.update({ text: part.text, citations: part.type === "text" ? this.cite(part) : undefined });
        break;
      case "call":
        if (!this.send) this.update({ input: inputObject(part.input) });
        break;
      case "search":
        this.startSearch(part);
        break;
      case "media":
        this.start({ type: "image", source: writeSource(part.source) });
        break;
      default:
        return;
    }
    this.stop();
  }

  finish(): void {
    if (!this.unsigned && this.trail.uncarried.some((part) => part.native)) this.startThinking();
    this.sign();
  }

  private startThinking(): void {
    this.unsigned = { type: "thinking", thinking: "", signature: "" };
    this.start(this.unsigned, "thinking_delta", "thinking");
  }

  private sign(next?: AssistantPart): void {
    if (!this.unsigned) return;
    this.unsigned.signature = this.trail.issue(next);
    this.sendDelta({ type: "signature_delta", signature: this.unsigned.signature });
    this.unsigned = undefined;
    this.stop();
  }

  private cite({ citations, text }: TextPart): JsonObject[] | undefined {
    return citations?.map(({ url, title, quote, start, end }) => {
      const cited_text = quote ?? text.slice(start, end);
      const citation = { type: "web_search_result_location", url, title, cited_text, encrypted_index: NO_INDEX };
      this.sendDelta({ type: "citations_delta", citation });
      return citation;
    });
  }

  private startSearch({ query, sources }: SearchPart): void {
    const id = mintId("srvtoolu");
    this.start({ type: "server_tool_use", id, name: "web_search", input: {} }, "input_json_delta", "partial_json");
    this.delta(JSON.stringify({ query }));
    this.update({ input: { query } });
    this.stop();
    const content = sources.map((source) => ({
      type: "web_search_result",
      ...source,
      encrypted_content: "",
      page_age: null,
    }));
    this.start({ type: "web_search_tool_result", tool_use_id: id, content });
  }

  private start(block: JsonObject, deltaType?: string, deltaField?: string): void {
    const index = this.blocks.push(block) - 1;
    if (!this.send) return;
    this.deltaStart = `{"type":"content_block_delta","index":${index},"delta":{"type":"${deltaType}","${deltaField}":`;
    this.send("content_block_start", stringifyJson({ type: "content_block_start", index, content_block: block }));
  }

  private update(members: JsonObject): void {
    Object.assign(this.blocks.at(-1) ?? {}, members);
  }

  private sendDelta(delta: JsonObject): void {
    this.send?.(
      "content_block_delta",
      JSON.stringify({ type: "content_block_delta", index: this.blocks.length - 1, delta }),
    );
  }

  private stop(): void {
    this.send?.("content_block_stop", `{"type":"content_block_stop","index":${this.blocks.length - 1}}`);
  }
}
