import * as z from "zod/mini";
import { isMinted } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import {
  type AssistantPart,
  assistantTurnOf,
  type MediaPart,
  type ResultPart,
  type TextPart,
  type Turn,
  textPart,
} from "../../conversation/turns.ts";
import { sourceOfUrl } from "../media.ts";
import { cacheFields, fileFields, readCacheFields, readFile } from "../openai/fields.ts";
import { anyText, check, objects, optionalText, type Reading, textOrObjects, typeOf } from "../reading.ts";
import { builtInBy } from "./built-in-tools.ts";
import { readGeneratedImage } from "./read-reply.ts";
import type { Toolbox } from "./read-tools.ts";

const ORIGIN = "responses:openai";
/** What a hosted tool leaves in the history. It can be dropped, since the model's answer follows it. */
const HOSTED_TRACE = /^(?:web_search|file_search|code_interpreter|clock|mcp|program|tool_search)/;

const message = z.object({
  role: z.enum(["user", "assistant", "system", "developer"]),
  content: textOrObjects,
  phase: optionalText,
});
const callFields = { call_id: anyText, name: anyText, namespace: optionalText };
const functionCall = z.object({ ...callFields, arguments: anyText });
const customCall = z.object({ ...callFields, input: anyText });
const callOutput = z.object({ call_id: anyText, output: textOrObjects });
const withTools = z.object({ tools: objects });
const textBlock = z.object({ text: anyText, ...cacheFields });
const imageBlock = z.object({
  image_url: optionalText,
  file_id: optionalText,
  detail: optionalText,
  ...cacheFields,
});
const fileBlock = z.object({ ...fileFields, ...cacheFields });

/** Reads the `input` list into turns. */
export class InputItems {
  readonly turns: Turn[] = [];
  /** The last effort that a `configuration_update` set. */
  effort?: unknown;
  private readonly reading: Reading;
  private readonly toolbox: Toolbox;

  constructor(reading: Reading, toolbox: Toolbox) {
    this.reading = reading;
    this.toolbox = toolbox;
  }

  read(item: JsonObject, path: string): void {
    if (isMinted(item.id)) this.reading.translatedHistory = true;
    const type = typeOf(item, path, item.id && !item.role ? "item_reference" : "message");
    switch (type) {
      case "message":
        this.readMessage(item, path);
        break;
      case "function_call": {
        const { call_id, name, namespace, arguments: input } = check(functionCall, item, path);
        this.addOutput({ type: "call", id: call_id, name, namespace: namespace ?? undefined, input: input || "{}" });
        break;
      }
      case "custom_tool_call": {
        const { call_id, name, namespace, input } = check(customCall, item, path);
        this.addOutput({ type: "call", id: call_id, name, namespace: namespace ?? undefined, input, freeform: true });
        break;
      }
      case "function_call_output":
      case "custom_tool_call_output": {
        const { call_id, output } = check(callOutput, item, path);
        this.addResult({ type: "result", callId: call_id, parts: this.readContent(output, `${path}.output`) });
        break;
      }
      case "reasoning":
        this.readReasoning(item);
        break;
      case "additional_tools":
        this.toolbox.add(check(withTools, item, path).tools, `${path}.tools`);
        break;
      default:
        this.readRarer(type, item, path);
    }
  }

  private readRarer(type: string, item: JsonObject, path: string): void {
    const called = item.execution === "server" ? undefined : builtInBy("callType", type);
    if (called) {
      const id = check(anyText, item.call_id, `${path}.call_id`);
      this.addOutput({ type: "call", id, name: called.name, input: stringifyJson(item[called.inputField] ?? {}) });
    } else if (item.execution !== "server" && builtInBy("outputType", type)) this.readBuiltInOutput(item, path);
    else if (type === "agent_message") {
      this.turns.push({
        role: "user",
        parts: this.readContent(check(textOrObjects, item.content, `${path}.content`), `${path}.content`),
      });
    } else if (type === "current_time_reminder") {
      this.turns.push({ role: "developer", parts: [textPart(`The time is ${asText(item.current_time)}.`)] });
    } else if (type === "configuration_update") this.readUpdate(item, path);
    else if (type === "image_generation_call" && item.result) this.addOutput(readGeneratedImage(item));
    else if (!HOSTED_TRACE.test(type)) this.reading.nativeOnly(path, `an item of type "${type}"`);
    else if (!isMinted(item.id)) this.addOutput({ type: "opaque", native: { origin: ORIGIN, data: item } });
  }

  private readMessage(item: JsonObject, path: string): void {
    const { role, content, phase } = check(message, item, path);
    const parts = this.readContent(content, `${path}.content`);
    if (role === "user") this.turns.push({ role, parts });
    else if (role === "assistant") {
      for (const part of parts) this.addOutput(part.type === "text" && phase ? { ...part, phase } : part);
    } else {
      if (parts.some((part) => part.type !== "text")) {
        this.reading.obstacle(`${path}.content`, "a system message can hold only text.");
      }
      this.turns.push({ role, parts: parts.filter((part) => part.type === "text") });
    }
  }

  private readReasoning(item: JsonObject): void {
    const { id, encrypted_content: encrypted } = item;
    const shown = [...asObjects(item.summary), ...asObjects(item.content)];
    const part: AssistantPart = { type: "reasoning", text: shown.map(({ text }) => asText(text)).join("\n\n") };
    const turn = assistantTurnOf(this.turns);
    turn.parts.push(part);
    if (!this.reading.takeCarrier(turn, encrypted) && encrypted) {
      part.native = { origin: ORIGIN, data: { id, encrypted } };
    }
  }

  private readBuiltInOutput(item: JsonObject, path: string): void {
    const callId = check(anyText, item.call_id ?? item.id, `${path}.call_id`);
    if (item.type === "tool_search_output") {
      const found = this.toolbox.add(check(withTools, item, path).tools, `${path}.tools`);
      this.addResult({
        type: "result",
        callId,
        parts: found.map(({ name, namespace }) => ({ type: "found_tool", name, namespace })),
      });
      return;
    }
    const output = item.output ?? item.status ?? "";
    const text = typeof output === "string" ? output : stringifyJson(output);
    this.addResult({ type: "result", callId, parts: [textPart(text)], isError: item.status === "failed" || undefined });
  }

  private readUpdate(item: JsonObject, path: string): void {
    const { add, remove, replace } = asObject(item.tools);
    if (add) this.toolbox.add(check(objects, add, `${path}.tools.add`), `${path}.tools.add`);
    if (remove || replace || item.text) {
      this.reading.nativeOnly(path, "removing tools or changing the text format part way");
    }
    this.effort = asObject(item.reasoning).effort ?? this.effort;
  }

  private readContent(content: string | JsonObject[], path: string): (TextPart | MediaPart)[] {
    if (typeof content === "string") return [textPart(content)];
    return mapSome(content, (block, index) => this.readBlock(block, `${path}[${index}]`));
  }

  private readBlock(block: JsonObject, path: string): TextPart | MediaPart | undefined {
    switch (block.type) {
      case "input_text":
      case "output_text":
      case "text": {
        const fields = check(textBlock, block, path);
        return { type: "text", text: fields.text, cache: readCacheFields(fields) };
      }
      case "input_image": {
        const fields = check(imageBlock, block, path);
        const source = fields.file_id
          ? { type: "file" as const, vendor: "openai", id: fields.file_id }
          : sourceOfUrl(check(anyText, block.image_url, `${path}.image_url`), `${path}.image_url`);
        return {
          type: "media",
          kind: "image",
          source,
          detail: fields.detail ?? undefined,
          cache: readCacheFields(fields),
        };
      }
      case "input_file": {
        const fields = check(fileBlock, block, path);
        return { ...readFile(fields, path), cache: readCacheFields(fields) };
      }
      case "refusal":
        return textPart(asText(block.refusal));
      // Only OpenAI encrypts what one agent tells another. From any other model, this is the plain message.
      case "encrypted_content":
        return textPart(asText(block.encrypted_content));
      default:
        return this.reading.nativeOnly(path, `content of type "${typeOf(block, path)}"`);
    }
  }

  private addOutput(part: AssistantPart): void {
    assistantTurnOf(this.turns).parts.push(part);
  }

  private addResult(result: ResultPart): void {
    this.turns.push({ role: "user", parts: [result] });
  }
}
