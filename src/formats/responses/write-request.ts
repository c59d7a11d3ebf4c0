import type { Target } from "../../catalog/target.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import { asList } from "../../conversation/loose.ts";
import type { Request, Settings, Tool, ToolChoice, WebSearch } from "../../conversation/request.ts";
import type {
  AssistantPart,
  FoundToolPart,
  MediaPart,
  ReasoningPart,
  SystemTurn,
  TextPart,
  UserTurn,
} from "../../conversation/turns.ts";
import { urlOf } from "../media.ts";
import { BREAKPOINT, writeEffort, writeSchemaFormat, writeSharedFields } from "../openai/fields.ts";

export function writeRequest(request: Request, target: Target): JsonObject {
  const { settings, turns, webSearch } = request;
  const instructions = instructionsOf(request);
  const input: JsonObject[] = [];
  const freeformCalls = new Set<string>();
  for (const turn of instructions === undefined ? turns : turns.slice(1)) {
    if (turn.role === "assistant") writeAssistant(turn.parts, input, freeformCalls);
    else writeInput(turn, input, freeformCalls);
  }
  const tools = request.tools.map(writeTool);
  if (webSearch) tools.push(writeWebSearch(webSearch));
  return {
    model: target.model,
    instructions,
    input,
    tools: tools.length ? tools : undefined,
    tool_choice: writeToolChoice(settings.toolChoice, request.tools),
    max_tool_calls: webSearch?.maxUses,
    ...writeSettings(settings, target),
    include: webSearch && ["web_search_call.action.sources"],
    store: false,
    stream: request.stream || undefined,
  };
}

export function writeSettings(settings: Settings, target: Target): JsonObject {
  const { reasoning, output } = settings;
  const format =
    output?.type === "schema"
      ? { type: "json_schema", ...writeSchemaFormat(output) }
      : output && { type: "json_object" };
  return {
    max_output_tokens: settings.maxOutputTokens,
    ...writeSharedFields(settings, target),
    reasoning: unlessEmpty({ effort: writeEffort(reasoning), summary: reasoning?.show ? "auto" : undefined }),
    text: unlessEmpty({ format, verbosity: settings.verbosity }),
    safety_identifier: settings.user,
  };
}

/** `instructions` cannot hold a cache breakpoint, and does not count as the mention that JSON mode needs. */
function instructionsOf({ turns: [first, second], settings }: Request): string | undefined {
  if (first?.role !== "system" || !second || first.parts.length !== 1 || settings.output?.type === "json") {
    return undefined;
  }
  return first.parts[0]?.cache ? undefined : first.parts[0]?.text;
}

function writeAssistant(parts: AssistantPart[], input: JsonObject[], freeformCalls: Set<string>): void {
  // Reasoning is refused unless the item that it led to follows it.
  const end = parts.findLastIndex((part) => part.type !== "reasoning");
  for (const part of parts.slice(0, end + 1)) {
    if (part.type === "call" && part.freeform) freeformCalls.add(part.id);
    const item = writeOutput(part);
    if (item) input.push(item);
  }
}

function writeInput(turn: SystemTurn | UserTurn, input: JsonObject[], freeformCalls: Set<string>): void {
  const content: (TextPart | MediaPart)[] = [];
  for (const part of turn.parts) {
    if (part.type !== "result") content.push(part);
    else {
      const type = freeformCalls.has(part.callId) ? "custom_tool_call_output" : "function_call_output";
      input.push({ type, call_id: part.callId, output: writeContent(part.parts) });
    }
  }
  if (content.length) input.push({ role: turn.role, content: writeContent(content) });
}

/** Items go without their ids, which would refer to a response that was never stored. */
function writeOutput(part: AssistantPart): JsonObject | undefined {
  switch (part.type) {
    case "text":
      return {
        type: "message",
        role: "assistant",
        content: [{ type: "output_text", text: part.text, annotations: [] }],
        phase: part.phase,
      };
    case "refusal":
      return { type: "message", role: "assistant", content: [{ type: "refusal", refusal: part.text }] };
    case "call":
      return part.freeform
        ? { type: "custom_tool_call", call_id: part.id, name: part.name, input: part.input }
        : { type: "function_call", call_id: part.id, name: part.name, arguments: part.input };
    case "reasoning":
      return writeReasoning(part);
    default: {
      const { type, id, status, action } = part.native?.data ?? {};
      return type === "web_search_call" ? { type, id, status, action } : undefined;
    }
  }
}

function writeReasoning({ text, native }: ReasoningPart): JsonObject | undefined {
  const { id, encrypted, raw, paragraphs } = native?.data ?? {};
  if (raw) {
    const content = [{ type: "reasoning_text", text }];
    return { type: "reasoning", id, summary: [], content, encrypted_content: encrypted };
  }
  const shown = paragraphs ? asList(paragraphs) : [text].filter(Boolean);
  const summary = shown.map((paragraph) => ({ type: "summary_text", text: paragraph }));
  return encrypted ? { type: "reasoning", id, summary, encrypted_content: encrypted } : undefined;
}

function writeContent(given: readonly (TextPart | MediaPart | FoundToolPart)[]): string | JsonObject[] {
  const parts = given.filter((part) => part.type !== "found_tool");
  const [first] = parts;
  if (!first) return "";
  if (parts.length === 1 && first.type === "text" && !first.cache) return first.text;
  return parts.map((part) => ({
    ...(part.type === "text" ? { type: "input_text", text: part.text } : writeMedia(part)),
    prompt_cache_breakpoint: part.cache && BREAKPOINT,
  }));
}

function writeMedia({ kind, source, name, detail }: MediaPart): JsonObject {
  const file_id = source.type === "file" ? source.id : undefined;
  if (kind === "image") return { type: "input_image", image_url: urlOf(source), file_id, detail: detail ?? "auto" };
  if (source.type === "base64") {
    return { type: "input_file", filename: name ?? "document.pdf", file_data: urlOf(source) };
  }
  return { type: "input_file", file_url: urlOf(source), file_id };
}

function writeTool(tool: Tool): JsonObject {
  const { name, description } = tool;
  if (tool.type === "freeform") {
    return { type: "custom", name, description, format: tool.grammar && { type: "grammar", ...tool.grammar } };
  }
  // Left unsaid, `strict` means "where possible" here, and the model then fills in optional properties.
  const parameters = tool.parameters ?? { type: "object", properties: {} };
  return { type: "function", name, description, parameters, strict: tool.strict ?? false };
}

function writeWebSearch({ allowedDomains, location }: WebSearch): JsonObject {
  return {
    type: "web_search",
    filters: allowedDomains && { allowed_domains: allowedDomains },
    user_location: location && { type: "approximate", ...location },
  };
}

function writeToolChoice(choice: ToolChoice | undefined, declared: readonly Tool[]): unknown {
  if (!choice?.among) return choice?.mode;
  const freeform = new Set(declared.filter(({ type }) => type === "freeform").map(({ name }) => name));
  const tools = choice.among.map(({ name }) => ({ type: freeform.has(name) ? "custom" : "function", name }));
  return choice.mode === "required" && tools.length === 1
    ? tools[0]
    : { type: "allowed_tools", mode: choice.mode, tools };
}
