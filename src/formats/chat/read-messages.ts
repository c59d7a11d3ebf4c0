import * as z from "zod/mini";
import { isCarrier } from "../../conversation/carrier.ts";
import { invalidRequest } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import {
  type AssistantTurn,
  type CallPart,
  type MediaPart,
  type Native,
  type TextPart,
  type Turn,
  textPart,
} from "../../conversation/turns.ts";
import { sourceOfUrl } from "../media.ts";
import { cacheFields, fileFields, readCacheFields, readFile } from "../openai/fields.ts";
import {
  anyObject,
  anyText,
  cacheControl,
  check,
  objects,
  optionalFlag,
  optionalText,
  type Reading,
  readCacheControl,
  textOrObjects,
  typeOf,
} from "../reading.ts";

const inputMessage = z.object({ content: textOrObjects, name: optionalText, cache_control: cacheControl });
const toolMessage = z.object({
  tool_call_id: anyText,
  content: z.nullable(textOrObjects),
  is_error: optionalFlag,
  cache_control: cacheControl,
});
const assistantMessage = z.object({
  content: z.nullish(textOrObjects),
  refusal: optionalText,
  tool_calls: z.nullish(objects),
  images: z.nullish(objects),
  reasoning_details: z.nullish(z.union([anyObject, objects], "expected an object or a list of objects")),
  cache_control: cacheControl,
});

export function readMessages(messages: JsonObject[], reading: Reading): Turn[] {
  const turns: Turn[] = [];
  for (const [index, message] of messages.entries()) {
    const turn = readMessage(message, `messages[${index}]`, reading);
    if (turn) turns.push(turn);
  }
  return turns;
}

function readMessage(message: JsonObject, path: string, reading: Reading): Turn | undefined {
  const { role } = message;
  if (role === "assistant") return readAssistant(message, path, reading);
  if (role === "tool") {
    const { tool_call_id, content, is_error, cache_control } = check(toolMessage, message, path);
    const parts = readContent(content, path, reading);
    const cache = readCacheControl(cache_control);
    return {
      role: "user",
      parts: [{ type: "result", callId: tool_call_id, parts, isError: is_error ?? undefined, cache }],
    };
  }
  if (role === "function") {
    return reading.obstacle(`${path}.role`, "is not translated. Use tool_calls and the role tool.");
  }
  if (role !== "user" && role !== "system" && role !== "developer") {
    throw invalidRequest(
      `${path}.role`,
      role ? "expected system, developer, user, assistant or tool." : "is required.",
    );
  }
  const { content, name, cache_control } = check(inputMessage, message, path);
  const parts = readContent(content, path, reading);
  const last = parts.at(-1);
  if (last && cache_control) last.cache = readCacheControl(cache_control);
  if (name) reading.adjustments.leftOut("messages.name");
  if (role === "user") return { role, parts };
  if (parts.some((part) => part.type !== "text")) {
    reading.obstacle(`${path}.content`, "a system message can hold only text.");
  }
  return { role, parts: parts.filter((part) => part.type === "text") };
}

const textBlock = z.object({ text: anyText, ...cacheFields });
const imageBlock = z.object({
  image_url: z.object({ url: anyText, detail: optionalText }),
  ...cacheFields,
});
const fileBlock = z.object({ file: z.object(fileFields), ...cacheFields });
const audioBlock = z.object({ input_audio: z.object({ data: anyText, format: anyText }) });

function readContent(content: string | JsonObject[] | null | undefined, path: string, reading: Reading) {
  if (typeof content === "string") return [textPart(content)] as (TextPart | MediaPart)[];
  return mapSome(content ?? [], (block, index) => readBlock(block, `${path}.content[${index}]`, reading));
}

function readBlock(block: JsonObject, path: string, reading: Reading): TextPart | MediaPart | undefined {
  switch (block.type) {
    case "text": {
      const fields = check(textBlock, block, path);
      return { type: "text", text: fields.text, cache: readCacheFields(fields) };
    }
    case "image_url": {
      const fields = check(imageBlock, block, path);
      const { url, detail } = fields.image_url;
      const source = sourceOfUrl(url, `${path}.image_url.url`);
      return { type: "media", kind: "image", source, detail: detail ?? undefined, cache: readCacheFields(fields) };
    }
    case "file": {
      const fields = check(fileBlock, block, path);
      return { ...readFile(fields.file, `${path}.file`), cache: readCacheFields(fields) };
    }
    case "input_audio": {
      const { data, format } = check(audioBlock, block, path).input_audio;
      return { type: "media", kind: "audio", source: { type: "base64", mediaType: `audio/${format}`, data } };
    }
    case "refusal":
      return textPart(asText(block.refusal));
    case "thinking":
      reading.adjustments.recovery("reasoning", "another vendor's left out");
      return undefined;
    default:
      return reading.nativeOnly(path, `content of type "${typeOf(block, path)}"`);
  }
}

function readAssistant(message: JsonObject, path: string, reading: Reading): AssistantTurn {
  const fields = check(assistantMessage, message, path);
  const turn: AssistantTurn = { role: "assistant", parts: [] };
  const details = fields.reasoning_details;
  if (details === null) reading.translatedHistory = true;
  if (details) readReasoningDetails(Array.isArray(details) ? details : [details], turn, reading);
  const shown = asText(message.reasoning_content) || asText(message.reasoning);
  if (shown && turn.parts.length === 0) turn.parts.push({ type: "reasoning", text: shown });
  if (message.name) reading.adjustments.leftOut("messages.name");
  if (message.function_call || message.audio) reading.nativeOnly(path, "a message with function_call or audio");

  for (const part of readContent(fields.content, path, reading)) {
    if (part.type !== "text" || part.text) turn.parts.push(part);
  }
  for (const part of readContent(fields.images, path, reading)) turn.parts.push(part);
  if (fields.refusal) turn.parts.push({ type: "refusal", text: fields.refusal });
  for (const [index, call] of (fields.tool_calls ?? []).entries()) {
    turn.parts.push(readCall(call, `${path}.tool_calls[${index}]`));
  }
  const last = turn.parts.at(-1);
  if (fields.cache_control && (last?.type === "text" || last?.type === "call")) {
    last.cache = readCacheControl(fields.cache_control);
  }
  return turn;
}

/** Besides carriers, takes the bare Claude signatures of histories that began on another service. */
function readReasoningDetails(details: JsonObject[], turn: AssistantTurn, reading: Reading): void {
  let text = "";
  for (const detail of details) {
    const { signature, data } = detail;
    text += asText(detail.thinking ?? detail.text);
    // OpenRouter's signature without its text is the last delta of a stream, and is refused as it stands.
    const isFragment = detail.type === "reasoning.text" && !text && !isCarrier(signature);
    if ((!signature && !data) || isFragment) continue;
    if (!reading.takeCarrier(turn, signature ?? data)) {
      turn.parts.push({ type: "reasoning", text, native: nativeOf(detail) });
    }
    text = "";
  }
}

function nativeOf({ type, format, signature, data }: JsonObject): Native {
  const isClaude = format ? asText(format).startsWith("anthropic") : signature || type === "redacted_thinking";
  return {
    origin: isClaude ? "messages:anthropic" : "chat:unknown",
    data: signature ? { signature } : { redacted: data },
  };
}

const functionCall = z.object({
  id: anyText,
  function: z.object({ name: anyText, arguments: optionalText }),
  cache_control: cacheControl,
});
const customCall = z.object({ id: anyText, custom: z.object({ name: anyText, input: anyText }) });

function readCall(call: JsonObject, path: string): CallPart {
  if (call.type === "custom") {
    const { id, custom } = check(customCall, call, path);
    return { type: "call", id, name: custom.name, input: custom.input, freeform: true };
  }
  const { id, function: called, cache_control } = check(functionCall, call, path);
  return {
    type: "call",
    id,
    name: called.name,
    input: called.arguments || "{}",
    cache: readCacheControl(cache_control),
  };
}
