import * as z from "zod/mini";
import { isMinted } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import {
  type AssistantPart,
  type AssistantTurn,
  assistantTurnOf,
  type MediaPart,
  type MediaSource,
  type ResultPart,
  type TextPart,
  type Turn,
  textPart,
} from "../../conversation/turns.ts";
import {
  anyObject,
  anyText,
  cacheControl,
  check,
  optionalFlag,
  optionalText,
  type Reading,
  readCacheControl,
  textOrObjects,
  typeOf,
} from "../reading.ts";
import { hasForeignCitation } from "./content-blocks.ts";

const ORIGIN = "messages:anthropic";
/** Claude Code's first system block. It differs between conversations, and only Anthropic knows to ignore it. */
const BILLING_LINE = /^x-anthropic-billing-header:.*\n*/;

const message = z.object({ role: z.enum(["user", "assistant", "system"]), content: textOrObjects });
const textBlock = z.object({ text: anyText, cache_control: cacheControl });
const mediaBlock = z.object({
  source: anyObject,
  title: optionalText,
  context: optionalText,
  cache_control: cacheControl,
});
const inlineSource = z.object({ media_type: anyText, data: anyText });
const toolUse = z.object({ id: anyText, name: anyText, input: anyObject, cache_control: cacheControl });
const toolResult = z.object({
  tool_use_id: anyText,
  content: z.nullish(textOrObjects),
  is_error: optionalFlag,
  status: optionalText,
  cache_control: cacheControl,
});
const thinkingBlock = z.object({ thinking: anyText, signature: optionalText });

type Content = z.infer<typeof textOrObjects>;

/** Reads `system` and `messages` into turns. */
export class History {
  readonly turns: Turn[] = [];
  /** Deferred tools that a system message has made available. */
  readonly addedTools = new Set<string>();
  private readonly reading: Reading;

  constructor(reading: Reading) {
    this.reading = reading;
  }

  readSystem(system: Content | null | undefined): void {
    if (!system) return;
    const parts = this.readBlocks(system, "system", (block, path) => this.readSystemBlock(block, path));
    if (parts[0]) parts[0].text = parts[0].text.replace(BILLING_LINE, "");
    if (parts[0]?.text === "") parts.shift();
    if (parts.length) this.turns.push({ role: "system", parts });
  }

  readMessages(messages: JsonObject[]): void {
    for (const [index, raw] of messages.entries()) {
      const { role, content } = check(message, raw, `messages[${index}]`);
      const path = `messages[${index}].content`;
      if (role === "assistant") this.readAssistant(content, path);
      else if (role === "user") {
        const read = (block: JsonObject, at: string) =>
          block.type === "tool_result" ? this.readResult(block, at) : this.readInput(block, at);
        this.turns.push({ role, parts: this.readBlocks(content, path, read) });
      } else {
        const parts = this.readBlocks(content, path, (block, at) => this.readSystemBlock(block, at));
        this.turns.push({ role, parts });
      }
    }
  }

  private readBlocks<T>(
    content: Content,
    path: string,
    read: (block: JsonObject, path: string) => T | undefined,
  ): (T | TextPart)[] {
    if (typeof content === "string") return [textPart(content)];
    const parts: T[] = [];
    for (const [index, block] of content.entries()) {
      const at = `${path}[${index}]`;
      typeOf(block, at);
      const part = read(block, at);
      if (part) parts.push(part);
    }
    return parts;
  }

  private readSystemBlock(block: JsonObject, path: string): TextPart | undefined {
    if (block.type === "text") return readText(block, path);
    const added = block.type === "tool_addition" ? asText(asObject(block.tool).name) : "";
    if (!added) return this.reading.nativeOnly(path, `a system block of type "${block.type}"`);
    this.addedTools.add(added);
    return undefined;
  }

  private readInput(block: JsonObject, path: string): TextPart | MediaPart | undefined {
    if (block.type === "text") return readText(block, path);
    if (asObject(block.citations).enabled) this.reading.adjustments.leftOut("citations");
    if (block.type === "image" || block.type === "document") return this.readMedia(block.type, block, path);
    if (block.type !== "search_result") return this.reading.nativeOnly(path, `a block of type "${block.type}"`);
    return textPart(
      [block.title, block.source, ...asObjects(block.content).map(({ text }) => text)].map(asText).join("\n"),
    );
  }

  private readMedia(kind: MediaPart["kind"], block: JsonObject, path: string): TextPart | MediaPart | undefined {
    const { source, title, context, cache_control } = check(mediaBlock, block, path);
    const cache = readCacheControl(cache_control);
    if (source.type === "text" || source.type === "content") {
      const given = source.data ?? source.content;
      const blocks = typeof given === "string" ? [{ text: given }] : asObjects(given);
      if (blocks.some(({ text }) => text === undefined)) this.reading.nativeOnly(path, "a document made of images");
      return {
        type: "text",
        text: [title, context, ...blocks.map(({ text }) => asText(text))].filter(Boolean).join("\n"),
        cache,
      };
    }
    if (context) this.reading.adjustments.leftOut("document.context");
    const read = readSource(source, `${path}.source`);
    if (!read) {
      return this.reading.nativeOnly(`${path}.source`, `a source of type "${typeOf(source, `${path}.source`)}"`);
    }
    return { type: "media", kind, source: read, name: title ?? undefined, cache };
  }

  private readResult(block: JsonObject, path: string): ResultPart {
    const { tool_use_id, content, is_error, status, cache_control } = check(toolResult, block, path);
    if (status === "running") this.reading.nativeOnly(`${path}.status`, "a tool that is still running");
    const parts = this.readBlocks(content ?? [], `${path}.content`, (inner, at) =>
      inner.type === "tool_reference"
        ? { type: "found_tool" as const, name: check(anyText, inner.tool_name, `${at}.tool_name`) }
        : this.readInput(inner, at),
    );
    const isError = is_error || status === "failed" || undefined;
    return { type: "result", callId: tool_use_id, parts, isError, cache: readCacheControl(cache_control) };
  }

  private readAssistant(content: Content, path: string): void {
    const blocks = asObjects(content);
    if (hasStrayBlank(blocks)) this.reading.translatedHistory = true;
    const summary = blocks.findLast((block) => block.type === "compaction" && block.content);
    if (summary) {
      // Anthropic ignores everything before a compaction block, so other models must not see it either.
      this.turns.length = this.turns[0]?.role === "system" ? 1 : 0;
      this.turns.push({ role: "user", parts: [textPart(asText(summary.content))] });
    }
    const turn = assistantTurnOf(this.turns);
    for (const part of this.readBlocks(content, path, (block, at) => this.readOutput(block, at, turn))) {
      turn.parts.push(part);
    }
  }

  private readOutput(block: JsonObject, path: string, turn: AssistantTurn): AssistantPart | undefined {
    switch (block.type) {
      case "text":
      case "image":
        if (block.citations && hasForeignCitation(block)) this.reading.translatedHistory = true;
        return this.readInput(block, path);
      case "tool_use": {
        const { id, name, input, cache_control } = check(toolUse, block, path);
        return { type: "call", id, name, input: stringifyJson(input), cache: readCacheControl(cache_control) };
      }
      case "thinking": {
        const { thinking, signature } = check(thinkingBlock, block, path);
        if (this.reading.takeCarrier(turn, signature)) return undefined;
        return {
          type: "reasoning",
          text: thinking,
          native: signature ? { origin: ORIGIN, data: { signature } } : undefined,
        };
      }
      case "redacted_thinking":
        return { type: "reasoning", text: "", native: { origin: ORIGIN, data: { redacted: block.data } } };
      case "compaction":
        return undefined;
      default:
        if (!isMinted(block.id ?? block.tool_use_id)) {
          return { type: "opaque", native: { origin: ORIGIN, data: block } };
        }
        this.reading.translatedHistory = true;
        return undefined;
    }
  }
}

/** Claude writes blank text only between cited passages. Other models write it anywhere, and Anthropic refuses it. */
function hasStrayBlank(blocks: JsonObject[]): boolean {
  const isBlank = ({ type, text }: JsonObject) => type === "text" && !/\S/.test(asText(text));
  return blocks.some(isBlank) && !blocks.some(({ citations }) => citations);
}

function readText(block: JsonObject, path: string): TextPart {
  const { text, cache_control } = check(textBlock, block, path);
  return { type: "text", text, cache: readCacheControl(cache_control) };
}

function readSource(source: JsonObject, path: string): MediaSource | undefined {
  if (source.type === "url") return { type: "url", url: check(anyText, source.url, `${path}.url`) };
  if (source.type === "file") {
    return { type: "file", vendor: "anthropic", id: check(anyText, source.file_id, `${path}.file_id`) };
  }
  if (source.type !== "base64") return undefined;
  const { media_type, data } = check(inlineSource, source, path);
  return { type: "base64", mediaType: media_type, data };
}
