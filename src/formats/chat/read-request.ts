import * as z from "zod";
import type { JsonObject } from "../../conversation/json.ts";
import type { ClientRequest, Reasoning, Tool, ToolChoice, ToolName } from "../../conversation/request.ts";
import {
  effort,
  location,
  readEffort,
  readLocation,
  readOutput,
  readSharedFields,
  sharedFields,
} from "../openai/fields.ts";
import {
  anyObject,
  cacheControl,
  check,
  objects,
  Reading,
  readCacheControl,
  someObjects,
  texts,
  tokenLimit,
  typeOf,
  wholeNumber,
} from "../reading.ts";
import { readMessages } from "./read-messages.ts";

const requestSchema = z.object({
  ...sharedFields,
  messages: someObjects,
  tools: objects.nullish(),
  tool_choice: z
    .union([z.enum(["auto", "none", "required", "any"]), anyObject], "expected auto, none, required or an object")
    .nullish(),
  max_tokens: tokenLimit.nullish(),
  max_completion_tokens: tokenLimit.nullish(),
  top_k: z.int().nullish(),
  seed: wholeNumber.nullish(),
  stop: z.union([z.string(), texts], "expected a string or a list of strings").nullish(),
  response_format: z.object({ type: z.string(), json_schema: z.unknown().optional() }).nullish(),
  reasoning_effort: effort,
  reasoning: z
    .object({
      effort,
      max_tokens: z.int().nonnegative().nullish(),
      enabled: z.boolean().nullish(),
      exclude: z.boolean().nullish(),
      display: z.string().nullish(),
    })
    .nullish(),
  thinking: z.object({ type: z.string().nullish(), budget_tokens: z.int().nonnegative().nullish() }).nullish(),
  verbosity: z.string().nullish(),
  web_search_options: z
    .object({
      search_context_size: z.string().nullish(),
      user_location: z.object({ approximate: location.nullish() }).nullish(),
    })
    .nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  store: z.boolean().nullish(),
  n: z.int().min(1).max(128).nullish(),
  logprobs: z.boolean().nullish(),
  modalities: texts.nullish(),
  audio: z.unknown().optional(),
  functions: objects.nullish(),
});

type Fields = z.infer<typeof requestSchema>;

export function readRequest(body: JsonObject): ClientRequest {
  const fields = check(requestSchema, body, "");
  const reading = new Reading();
  reading.leaveOutOthers(body, requestSchema.shape);
  noteUntranslatable(fields, reading);

  const { response_format: format, web_search_options: search } = fields;
  const settings = readSharedFields(fields, reading);
  settings.maxOutputTokens = fields.max_completion_tokens ?? fields.max_tokens ?? undefined;
  settings.topK = fields.top_k ?? undefined;
  settings.seed = fields.seed ?? undefined;
  settings.stop = typeof fields.stop === "string" ? [fields.stop] : (fields.stop ?? undefined);
  settings.verbosity = fields.verbosity ?? undefined;
  settings.reasoning = readReasoning(fields, reading);
  settings.toolChoice = readToolChoice(fields.tool_choice, reading);
  settings.output = format
    ? readOutput(format.type, format.json_schema, "response_format.json_schema", reading)
    : undefined;

  return reading.finish("chat", body, {
    model: fields.model,
    stream: fields.stream ?? false,
    turns: readMessages(fields.messages, reading),
    tools: fields.tools?.flatMap((tool, index) => readTool(tool, `tools[${index}]`, reading) ?? []) ?? [],
    webSearch: search ? { location: readLocation(search.user_location?.approximate) } : undefined,
    settings,
  });
}

function noteUntranslatable(fields: Fields, reading: Reading): void {
  reading.several("n", fields.n);
  if (fields.logprobs) reading.nativeOnly("logprobs", "asking for log probabilities");
  if (fields.audio || fields.modalities?.includes("audio")) {
    reading.nativeOnly(fields.audio ? "audio" : "modalities", "audio output");
  }
  if (fields.functions?.length) reading.obstacle("functions", "is not translated. Declare them under tools.");
  if (fields.store) reading.adjustments.leftOut("store");
  if (fields.web_search_options?.search_context_size) {
    reading.adjustments.leftOut("web_search_options.search_context_size");
  }
}

/** Several servers' switches are understood. The first one given decides. */
function readReasoning({ reasoning_effort, reasoning, thinking }: Fields, reading: Reading): Reasoning | undefined {
  const chosen =
    readEffort(reasoning_effort, "reasoning_effort", reading) ??
    readBudget(reasoning?.max_tokens) ??
    readEffort(reasoning?.effort, "reasoning.effort", reading) ??
    readBudget(thinking?.budget_tokens) ??
    readSwitch(reasoning?.enabled ?? (thinking?.type ? thinking.type !== "disabled" : undefined));
  const isHidden = reasoning?.exclude || reasoning?.display === "omitted";
  if (chosen?.mode === "on") return { ...chosen, show: !isHidden };
  return chosen ?? (reasoning?.display === "summarized" ? { show: true } : undefined);
}

function readBudget(budget: number | null | undefined): Reasoning | undefined {
  return budget ? { mode: "on", budget } : readSwitch(budget === 0 ? false : undefined);
}

function readSwitch(isOn: boolean | undefined): Reasoning | undefined {
  return isOn === undefined ? undefined : { mode: isOn ? "on" : "off" };
}

const functionTool = z.object({
  function: z.object({
    name: z.string().min(1),
    description: z.string().nullish(),
    parameters: anyObject.nullish(),
    strict: z.boolean().nullish(),
    cache_control: cacheControl,
  }),
  cache_control: cacheControl,
});

const customTool = z.object({
  custom: z.object({
    name: z.string().min(1),
    description: z.string().nullish(),
    format: z.object({ grammar: z.object({ syntax: z.string(), definition: z.string() }).optional() }).nullish(),
  }),
  cache_control: cacheControl,
});

function readTool(tool: JsonObject, path: string, reading: Reading): Tool | undefined {
  const type = typeOf(tool, path, "function");
  if (type === "custom") {
    const { custom, cache_control } = check(customTool, tool, path);
    const { name, description, format } = custom;
    const cache = readCacheControl(cache_control);
    return { type: "freeform", name, description: description ?? undefined, grammar: format?.grammar, cache };
  }
  if (type !== "function") return reading.nativeOnly(path, `the tool "${type}"`);
  const { function: declared, cache_control } = check(functionTool, tool, path);
  return {
    type: "function",
    name: declared.name,
    description: declared.description ?? undefined,
    parameters: declared.parameters ?? undefined,
    strict: declared.strict ?? undefined,
    cache: readCacheControl(cache_control ?? declared.cache_control),
  };
}

const named = z.object({ name: z.string() });
const allowedTools = z.object({ mode: z.enum(["auto", "required"]), tools: objects });

function readToolChoice(choice: Fields["tool_choice"], reading: Reading): ToolChoice | undefined {
  if (!choice) return undefined;
  if (typeof choice === "string") return { mode: choice === "any" ? "required" : choice };
  const type = typeOf(choice, "tool_choice");
  if (type === "function" || type === "custom") return { mode: "required", among: [readToolName(choice)] };
  if (type !== "allowed_tools") return reading.nativeOnly("tool_choice", `the choice "${type}"`);
  const { mode, tools } = check(allowedTools, choice.allowed_tools, "tool_choice.allowed_tools");
  return { mode, among: tools.map(readToolName) };
}

function readToolName(choice: JsonObject): ToolName {
  const kind = choice.type === "custom" ? "custom" : "function";
  return check(named, choice[kind], `tool_choice.${kind}`);
}
