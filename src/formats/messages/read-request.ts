import * as z from "zod/mini";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import {
  type ClientRequest,
  EFFORTS,
  type Reasoning,
  type Request,
  type Tool,
  type ToolChoice,
  type WebSearch,
} from "../../conversation/request.ts";
import { location, readLocation } from "../openai/fields.ts";
import {
  anyObject,
  anyText,
  anything,
  cacheControl,
  check,
  objects,
  optionalFlag,
  optionalText,
  Reading,
  readCacheControl,
  someObjects,
  someText,
  textOrObjects,
  texts,
  typeOf,
} from "../reading.ts";
import { BUILT_IN_TOOLS } from "./built-in-tools.ts";
import { History } from "./read-history.ts";

const outputFormat = z.nullish(z.object({ schema: anyObject }));
const outputConfig = z.object({ effort: z.nullish(z.enum(EFFORTS)), format: outputFormat });

const requestSchema = z.object({
  model: someText,
  max_tokens: z.int().check(z.gte(0), z.lte(100_000_000)),
  messages: someObjects,
  system: z.nullish(textOrObjects),
  stream: optionalFlag,
  tools: z.nullish(objects),
  tool_choice: z.nullish(
    z.object({
      type: z.enum(["auto", "any", "tool", "none"]),
      name: z.optional(anyText),
      disable_parallel_tool_use: optionalFlag,
    }),
  ),
  thinking: z.nullish(
    z.object({
      type: anyText,
      budget_tokens: z.nullish(z.int().check(z.nonnegative())),
      display: optionalText,
    }),
  ),
  output_config: z.nullish(z.looseObject(outputConfig.shape)),
  output_format: outputFormat,
  temperature: z.nullish(z.number().check(z.gte(0))),
  top_p: z.nullish(z.number().check(z.gte(0), z.lte(1))),
  top_k: z.nullish(z.int()),
  stop_sequences: z.nullish(texts),
  metadata: z.nullish(z.object({ user_id: optionalText })),
  service_tier: optionalText,
  speed: optionalText,
  cache_control: cacheControl,
  mcp_servers: z.nullish(objects),
  container: anything,
});

type Fields = z.infer<typeof requestSchema>;

export function readRequest(body: JsonObject): ClientRequest {
  const fields = check(requestSchema, body, "");
  const reading = new Reading();
  reading.leaveOutOthers(body, requestSchema.shape);
  reading.leaveOutOthers(fields.output_config ?? {}, outputConfig.shape, "output_config.");
  if (fields.mcp_servers?.length) reading.nativeOnly("mcp_servers", "a hosted MCP connection");
  if (fields.container) reading.nativeOnly("container", "a hosted container");
  if (fields.max_tokens === 0) reading.nativeOnly("max_tokens", "filling the cache without an answer");

  const history = new History(reading);
  history.readSystem(fields.system);
  history.readMessages(fields.messages);
  const schema = (fields.output_config?.format ?? fields.output_format)?.schema;
  const noParallel = fields.tool_choice?.disable_parallel_tool_use;
  return reading.finish("messages", body, {
    model: fields.model,
    stream: fields.stream ?? false,
    turns: history.turns,
    ...readTools(fields.tools ?? [], history.addedTools, reading),
    settings: {
      maxOutputTokens: fields.max_tokens,
      temperature: fields.temperature ?? undefined,
      topP: fields.top_p ?? undefined,
      topK: fields.top_k ?? undefined,
      stop: fields.stop_sequences ?? undefined,
      reasoning: readReasoning(fields, reading),
      toolChoice: readToolChoice(fields.tool_choice),
      parallelToolCalls: noParallel ? false : undefined,
      output: schema && { type: "schema", schema, strict: true },
      serviceTier: fields.speed === "fast" ? "fast" : undefined,
      user: fields.metadata?.user_id ?? undefined,
      cache: readCacheControl(fields.cache_control),
    },
  });
}

const budgetTokens = z.int();

function readReasoning({ thinking, output_config }: Fields, reading: Reading): Reasoning | undefined {
  const effort = output_config?.effort ?? undefined;
  if (thinking?.type === "disabled") return { mode: "off", effort };
  if (thinking?.type !== "enabled" && thinking?.type !== "adaptive") {
    if (thinking) reading.adjustments.leftOut("thinking");
    return unlessEmpty({ effort });
  }
  const budget =
    thinking.type === "enabled" ? check(budgetTokens, thinking.budget_tokens, "thinking.budget_tokens") : undefined;
  return { mode: "on", effort, budget, show: thinking.display !== "omitted" };
}

function readToolChoice(choice: Fields["tool_choice"]): ToolChoice | undefined {
  if (choice?.type === "tool") {
    return { mode: "required", among: [{ name: check(anyText, choice.name, "tool_choice.name") }] };
  }
  return choice ? { mode: choice.type === "any" ? "required" : choice.type } : undefined;
}

const customTool = z.object({
  name: someText,
  description: optionalText,
  input_schema: anyObject,
  strict: optionalFlag,
  defer_loading: optionalFlag,
  cache_control: cacheControl,
});

const webSearchTool = z.object({
  max_uses: z.nullish(z.int().check(z.gte(1))),
  allowed_domains: z.nullish(texts),
  blocked_domains: z.nullish(texts),
  user_location: z.nullish(location),
});

function readTools(declared: JsonObject[], added: Set<string>, reading: Reading): Pick<Request, "tools" | "webSearch"> {
  const tools: Tool[] = [];
  let webSearch: WebSearch | undefined;
  // No other vendor can run Anthropic's tool search, so the tools that it would find are all loaded.
  const loadsAll = declared.some(({ type }) => asText(type).startsWith("tool_search_tool"));
  if (loadsAll) reading.adjustments.hint("tools", "hosted tool search replaced by loading every tool");
  for (const [index, tool] of declared.entries()) {
    const path = `tools[${index}]`;
    const type = typeOf(tool, path, "custom");
    if (type === "custom") tools.push(readCustomTool(tool, path, loadsAll || added.has(asText(tool.name)), reading));
    else if (BUILT_IN_TOOLS.has(type)) tools.push(readBuiltInTool(type, tool, path));
    else if (type.startsWith("web_search_")) webSearch = readWebSearch(tool, path);
    else if (!type.startsWith("tool_search_tool")) reading.nativeOnly(path, `the tool "${type}"`);
    if (typeof tool.model === "string") reading.sideModels.push(tool.model);
  }
  return { tools, webSearch };
}

function readCustomTool(tool: JsonObject, path: string, isLoaded: boolean, reading: Reading): Tool {
  const { name, description, input_schema, strict, defer_loading, cache_control } = check(customTool, tool, path);
  if (tool.input_examples) reading.adjustments.leftOut("tools.input_examples");
  return {
    type: "function",
    name,
    description: description ?? undefined,
    parameters: input_schema,
    strict: strict ?? undefined,
    deferred: (defer_loading && !isLoaded) || undefined,
    cache: readCacheControl(cache_control),
  };
}

const builtInTool = z.pick(customTool, { name: true, cache_control: true });

function readBuiltInTool(type: string, tool: JsonObject, path: string): Tool {
  const { name, cache_control } = check(builtInTool, tool, path);
  return { type: "function", name, builtIn: type, ...BUILT_IN_TOOLS.get(type), cache: readCacheControl(cache_control) };
}

function readWebSearch(tool: JsonObject, path: string): WebSearch {
  const fields = check(webSearchTool, tool, path);
  return {
    maxUses: fields.max_uses ?? undefined,
    allowedDomains: fields.allowed_domains ?? undefined,
    blockedDomains: fields.blocked_domains ?? undefined,
    location: readLocation(fields.user_location),
  };
}
