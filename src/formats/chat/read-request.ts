import * as z from "zod/mini";
import type { JsonObject } from "../../conversation/json.ts";
import { mapSome } from "../../conversation/map-some.ts";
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
  texts,
  tokenLimit,
  typeOf,
  wholeNumber,
} from "../reading.ts";
import { readMessages } from "./read-messages.ts";

const requestSchema = z.object({
  ...sharedFields,
  messages: someObjects,
  tools: z.nullish(objects),
  tool_choice: z.nullish(
    z.union([z.enum(["auto", "none", "required", "any"]), anyObject], "expected auto, none, required or an object"),
  ),
  max_tokens: z.nullish(tokenLimit),
  max_completion_tokens: z.nullish(tokenLimit),
  top_k: z.nullish(z.int()),
  seed: z.nullish(wholeNumber),
  stop: z.nullish(z.union([anyText, texts], "expected a string or a list of strings")),
  response_format: z.nullish(z.object({ type: anyText, json_schema: anything })),
  reasoning_effort: effort,
  reasoning: z.nullish(
    z.object({
      effort,
      max_tokens: z.nullish(z.int().check(z.nonnegative())),
      enabled: optionalFlag,
      exclude: optionalFlag,
      display: optionalText,
    }),
  ),
  thinking: z.nullish(z.object({ type: optionalText, budget_tokens: z.nullish(z.int().check(z.nonnegative())) })),
  verbosity: optionalText,
  web_search_options: z.nullish(
    z.object({
      search_context_size: optionalText,
      user_location: z.nullish(z.object({ approximate: z.nullish(location) })),
    }),
  ),
  stream_options: z.nullish(z.object({ include_usage: optionalFlag })),
  store: optionalFlag,
  n: z.nullish(z.int().check(z.gte(1), z.lte(128))),
  logprobs: optionalFlag,
  modalities: z.nullish(texts),
  audio: anything,
  functions: z.nullish(objects),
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
    tools: mapSome(fields.tools ?? [], (tool, index) => readTool(tool, `tools[${index}]`, reading)),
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
    name: someText,
    description: optionalText,
    parameters: z.nullish(anyObject),
    strict: optionalFlag,
    cache_control: cacheControl,
  }),
  cache_control: cacheControl,
});

const customTool = z.object({
  custom: z.object({
    name: someText,
    description: optionalText,
    format: z.nullish(z.object({ grammar: z.optional(z.object({ syntax: anyText, definition: anyText })) })),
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

const named = z.object({ name: anyText });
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
