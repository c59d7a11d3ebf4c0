import type { Target } from "../../catalog/target.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import { asList, asText } from "../../conversation/loose.ts";
import type { Reasoning, Request, Settings, Tool, ToolChoice } from "../../conversation/request.ts";
import {
  type AssistantTurn,
  callsOf,
  isSystem,
  type MediaPart,
  type TextPart,
  type Turn,
  textOf,
} from "../../conversation/turns.ts";
import { withMembers } from "../../conversation/with-members.ts";
import { urlOf } from "../media.ts";
import { BREAKPOINT, writeEffort, writeSchemaFormat, writeSharedFields } from "../openai/fields.ts";
import { IN_TAGS, inTags } from "./think-tags.ts";
import { writeCall } from "./write-reply.ts";

export function writeRequest(request: Request, target: Target): JsonObject {
  const { settings, tools, webSearch, stream } = request;
  const messages: JsonObject[] = [];
  for (const turn of request.turns) writeTurn(turn, messages, tools.length > 0, target);
  return {
    model: target.model,
    messages,
    tools: tools.length ? tools.map((tool) => writeTool(tool, target)) : undefined,
    tool_choice: writeToolChoice(settings.toolChoice),
    web_search_options: webSearch && {
      user_location: webSearch.location && { type: "approximate", approximate: webSearch.location },
    },
    ...writeSettings(settings, target),
    stream: stream || undefined,
    stream_options: stream && !target.dialect.chat?.noStreamOptions ? { include_usage: true } : undefined,
  };
}

export function outputLimitField({ dialect, traits }: Target): string {
  return traits.quirks.noLegacyMaxTokens ? "max_completion_tokens" : (dialect.chat?.outputLimit ?? "max_tokens");
}

export function writeSettings(settings: Settings, target: Target): JsonObject {
  const { output } = settings;
  return {
    [outputLimitField(target)]: settings.maxOutputTokens,
    ...writeSharedFields(settings, target),
    ...writeReasoning(settings.reasoning, target),
    top_k: settings.topK,
    seed: settings.seed,
    stop: settings.stop,
    verbosity: settings.verbosity,
    user: settings.user,
    response_format:
      output?.type === "schema"
        ? { type: "json_schema", json_schema: writeSchemaFormat(output) }
        : output && { type: "json_object" },
  };
}

export function writeReasoning(reasoning: Reasoning | undefined, { dialect }: Target): JsonObject {
  const { mode, effort, budget } = reasoning ?? {};
  switch (dialect.chat?.reasoningSwitch) {
    case "thinking":
      return { thinking: mode && { type: mode === "on" ? "enabled" : "disabled" }, reasoning_effort: effort };
    case "object":
      return { reasoning: unlessEmpty({ effort: budget ? undefined : writeEffort(reasoning), max_tokens: budget }) };
    default:
      return { reasoning_effort: writeEffort(reasoning) };
  }
}

function writeTurn(turn: Turn, messages: JsonObject[], hasTools: boolean, target: Target): void {
  if (turn.role === "assistant") {
    messages.push(writeAssistant(turn, hasTools, target));
    return;
  }
  if (isSystem(turn)) {
    if (turn.parts.length) messages.push({ role: turn.role, content: writeTexts(turn.parts, target) });
    return;
  }
  const content: (TextPart | MediaPart)[] = [];
  for (const part of turn.parts) {
    if (part.type !== "result") {
      content.push(part);
      continue;
    }
    const texts = part.parts.filter((inner) => inner.type === "text");
    const last = texts.pop();
    if (last) texts.push(part.cache ? { ...last, cache: part.cache } : last);
    messages.push({ role: "tool", tool_call_id: part.callId, content: writeTexts(texts, target) });
  }
  if (content.length) messages.push({ role: turn.role, content: writeContent(content, target) });
}

/** Many compatible servers take only a string as system text or as a tool's result. */
function writeTexts(parts: readonly TextPart[], target: Target): string | JsonObject[] {
  const takesList = target.dialect.vendor === "openai" || parts.some((part) => part.cache);
  return takesList ? writeContent(parts, target) : textOf(parts, "\n\n");
}

function writeContent(parts: readonly (TextPart | MediaPart)[], { dialect }: Target): string | JsonObject[] {
  const [first] = parts;
  if (!first) return "";
  if (parts.length === 1 && first.type === "text" && !first.cache) return first.text;
  return parts.map((part) => {
    const block = part.type === "text" ? { type: "text", text: part.text } : writeMedia(part);
    if (!part.cache) return block;
    return dialect.caching === "breakpoints"
      ? { ...block, prompt_cache_breakpoint: BREAKPOINT }
      : { ...block, cache_control: { type: "ephemeral", ttl: part.cache.ttl } };
  });
}

function writeMedia({ kind, source, name, detail }: MediaPart): JsonObject {
  if (source.type === "file") return { type: "file", file: { file_id: source.id } };
  if (kind === "image") return { type: "image_url", image_url: { url: urlOf(source), detail } };
  if (kind === "audio" && source.type === "base64") {
    const format = source.mediaType.replace(/^audio\/(?:x-)?/, "").replace("mpeg", "mp3");
    return { type: "input_audio", input_audio: { data: source.data, format } };
  }
  return { type: "file", file: { filename: name ?? "document.pdf", file_data: urlOf(source) } };
}

function writeAssistant(turn: AssistantTurn, hasTools: boolean, target: Target): JsonObject {
  const calls = callsOf(turn.parts).map((call) =>
    withMembers(writeCall(call), { extra_content: call.native?.data.extra }),
  );
  return {
    role: "assistant",
    content: contentWithThinking(turn, target) ?? (spokenText(turn) || (calls.length ? null : "")),
    tool_calls: calls.length ? calls : undefined,
    ...echoReasoning(turn, hasTools, target),
  };
}

function spokenText({ parts }: AssistantTurn): string {
  let text = "";
  for (const part of parts) {
    if (part.type === "text" || part.type === "refusal") text += part.text;
    else if (part.type === "reasoning" && part.native?.data.field === IN_TAGS) text += inTags(part.text);
  }
  return text;
}

/** The content for a server that put its reasoning there, as Mistral does. */
export function contentWithThinking(turn: AssistantTurn, { origin }: Target): JsonObject[] | undefined {
  const blocks: JsonObject[] = [];
  for (const part of turn.parts) {
    if (part.type === "reasoning" && part.native?.origin === origin && part.native.data.field === "content") {
      blocks.push({ type: "thinking", thinking: [{ type: "text", text: part.text }] });
    }
  }
  if (blocks.length === 0) return undefined;
  const text = spokenText(turn);
  return text ? [...blocks, { type: "text", text }] : blocks;
}

/** The members in which a turn's reasoning goes back: each server gets it in the field where it put it. */
export function echoReasoning({ parts }: AssistantTurn, hasTools: boolean, { dialect, origin }: Target): JsonObject {
  const needsEcho = dialect.chat?.needsReasoningEcho && (hasTools || parts.some(({ type }) => type === "call"));
  const members: JsonObject = needsEcho ? { reasoning_content: "" } : {};
  const entries: unknown[] = [];
  for (const part of parts) {
    if (part.native?.origin !== origin || part.type === "call") continue;
    const { field, details, extra } = part.native.data;
    if (part.type === "reasoning" && (field === "reasoning" || field === "reasoning_content")) {
      members[field] = asText(members[field]) + part.text;
    }
    for (const entry of asList(details)) entries.push(entry);
    if (extra) members.extra_content = extra;
  }
  if (entries.length) members.reasoning_details = entries;
  const allowed = dialect.chat?.messageFields;
  return allowed ? Object.fromEntries(Object.entries(members).filter(([name]) => allowed.includes(name))) : members;
}

function writeTool(tool: Tool, { dialect }: Target): JsonObject {
  const { name, description } = tool;
  if (tool.type === "freeform") return { type: "custom", custom: { name, description } };
  return {
    type: "function",
    function: { name, description, parameters: tool.parameters, strict: tool.strict },
    cache_control: dialect.caching === "marks" && tool.cache ? { type: "ephemeral", ttl: tool.cache.ttl } : undefined,
  };
}

function writeToolChoice(choice: ToolChoice | undefined): unknown {
  const tools = choice?.among?.map(({ name }) => ({ type: "function", function: { name } }));
  if (!choice || !tools) return choice?.mode;
  if (choice.mode === "required" && tools.length === 1) return tools[0];
  return { type: "allowed_tools", allowed_tools: { mode: choice.mode, tools } };
}
