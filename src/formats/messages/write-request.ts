import type { Target } from "../../catalog/target.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import type { Reasoning, Request, Settings, Tool, WebSearch } from "../../conversation/request.ts";
import { type CacheMark, type FoundToolPart, isSystem, type MediaSource, type Part } from "../../conversation/turns.ts";
import { inputObject } from "../call-input.ts";

/** A carrier comes from the client, so it may bring back only the blocks that a translated request can produce. */
const REPLAYED_BLOCKS = new Set<unknown>(["server_tool_use", "web_search_tool_result"]);

export function writeRequest(request: Request, target: Target): JsonObject {
  const { turns, webSearch } = request;
  const system = turns[0] && isSystem(turns[0]) ? turns[0] : undefined;
  const tools = request.tools.map(writeTool);
  if (webSearch) tools.push(writeWebSearch(webSearch));
  return {
    model: target.model,
    ...writeSettings(request.settings, target),
    system: system && writeBlocks(system.parts),
    messages: (system ? turns.slice(1) : turns).map(({ role, parts }) => ({ role, content: writeBlocks(parts) })),
    tools: tools.length ? tools : undefined,
    tool_choice: tools.length ? writeToolChoice(request.settings) : undefined,
    stream: request.stream || undefined,
  };
}

export function writeSettings(settings: Settings, target: Target): JsonObject {
  const { reasoning, output } = settings;
  const format = output?.type === "schema" ? { type: "json_schema", schema: output.schema } : undefined;
  return {
    max_tokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    top_p: settings.topP,
    top_k: settings.topK,
    stop_sequences: settings.stop,
    thinking: reasoning && writeThinking(reasoning, target),
    output_config: unlessEmpty({ effort: reasoning?.effort, format }),
    metadata: unlessEmpty({ user_id: settings.user }),
    cache_control: writeCacheMark(settings.cache),
  };
}

function writeThinking({ mode, budget, show, dropUnbound }: Reasoning, { traits }: Target): JsonObject | undefined {
  if (mode !== "on") return mode && { type: "disabled" };
  const isUnusual = show === Boolean(traits.reasoning?.hiddenByDefault);
  const display = show ? "summarized" : "omitted";
  return {
    type: budget === undefined ? "adaptive" : "enabled",
    budget_tokens: budget,
    display: isUnusual ? display : undefined,
    block_binding: dropUnbound ? { prefix_mismatch_behavior: "drop_block" } : undefined,
  };
}

export function betas({ settings: { reasoning }, turns }: Request): string[] {
  const needed = reasoning?.dropUnbound ? ["thinking-binding-controls-2026-08-01"] : [];
  if (reasoning?.budget && turns.some(({ parts }) => parts.some((part) => part.type === "reasoning"))) {
    needed.push("interleaved-thinking-2025-05-14");
  }
  return needed;
}

function writeCacheMark(mark: CacheMark | undefined): JsonObject | undefined {
  return mark && { type: "ephemeral", ttl: mark.ttl };
}

function writeBlocks(parts: readonly (Part | FoundToolPart)[]): JsonObject[] {
  const blocks: JsonObject[] = [];
  for (const part of parts) {
    const block = writeBlock(part);
    if (!block) continue;
    if ("cache" in part && part.cache) block.cache_control = writeCacheMark(part.cache);
    blocks.push(block);
  }
  return blocks;
}

function writeBlock(part: Part | FoundToolPart): JsonObject | undefined {
  switch (part.type) {
    case "text":
    case "refusal":
      return { type: "text", text: part.text, citations: part.native?.data.citations };
    case "call":
      return { type: "tool_use", id: part.id, name: part.name, input: inputObject(part.input) };
    case "result": {
      const [first] = part.parts;
      const isPlain = part.parts.length === 1 && first?.type === "text" && !first.cache;
      const content = isPlain ? first.text : first && writeBlocks(part.parts);
      return { type: "tool_result", tool_use_id: part.callId, content, is_error: part.isError };
    }
    case "media":
      return {
        type: part.kind,
        source: writeSource(part.source),
        title: part.kind === "document" ? part.name : undefined,
      };
    case "found_tool":
      return { type: "tool_reference", tool_name: part.name };
    case "reasoning": {
      const { signature, redacted } = part.native?.data ?? {};
      if (redacted) return { type: "redacted_thinking", data: redacted };
      return { type: "thinking", thinking: part.text, signature: signature ?? "" };
    }
    default:
      return REPLAYED_BLOCKS.has(part.native?.data.type) ? { ...part.native?.data } : undefined;
  }
}

export function writeSource(source: MediaSource): JsonObject {
  if (source.type === "base64") return { type: "base64", media_type: source.mediaType, data: source.data };
  return source.type === "url" ? { type: "url", url: source.url } : { type: "file", file_id: source.id };
}

function writeTool(tool: Tool): JsonObject {
  const { parameters, strict } = tool.type === "function" ? tool : {};
  return {
    name: tool.name,
    description: tool.description,
    input_schema: parameters ?? { type: "object", properties: {} },
    strict: strict || undefined,
    defer_loading: tool.deferred,
    cache_control: writeCacheMark(tool.cache),
  };
}

function writeWebSearch({ maxUses, allowedDomains, blockedDomains, location }: WebSearch): JsonObject {
  return {
    type: "web_search_20250305",
    name: "web_search",
    max_uses: maxUses,
    allowed_domains: allowedDomains,
    blocked_domains: allowedDomains ? undefined : blockedDomains,
    user_location: location && { type: "approximate", ...location },
  };
}

function writeToolChoice({ toolChoice, parallelToolCalls }: Settings): JsonObject | undefined {
  if (toolChoice?.mode === "none") return { type: "none" };
  const serial = parallelToolCalls === false || undefined;
  if (toolChoice?.mode !== "required") {
    return toolChoice || serial ? { type: "auto", disable_parallel_tool_use: serial } : undefined;
  }
  const name = toolChoice.among?.[0]?.name;
  return { type: name ? "tool" : "any", name, disable_parallel_tool_use: serial };
}
