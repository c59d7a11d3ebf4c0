import * as z from "zod/mini";
import type { Call } from "../call.ts";
import { type Prompt, turn } from "../plan.ts";
import { parseShape } from "../refusal.ts";
import { jsonObject, openVariant, optionalFlag, unchecked, variant } from "../shape.ts";
import { isObject, list, ofType, textOf } from "../values.ts";
import { commonFields, type DeclaredSchema, nameUpTo, type Settings, schemaFormat, verbosity } from "./common.ts";
import type { Dialect } from "./dialects.ts";
import { wording } from "./errors.ts";
import { allEfforts, modelFor, unknownModel } from "./models.ts";

// Below the top level, OpenAI's Chat route ignores fields that it does not know.
const part = z.discriminatedUnion("type", [
  openVariant("text", { text: z.string() }),
  openVariant("refusal", { refusal: z.string() }),
  openVariant("image_url", { image_url: z.looseObject({ url: z.string().check(z.regex(/^(data:image\/|https?:)/)) }) }),
  openVariant("input_audio", { input_audio: z.looseObject({ data: z.string(), format: z.enum(["wav", "mp3"]) }) }),
  openVariant("file", { file: jsonObject }),
  openVariant("thinking", {}),
]);
const content = z.union([z.string(), z.array(part)]);
const callId = z.string().check(z.minLength(1), z.maxLength(64));
const toolCall = z.discriminatedUnion("type", [
  openVariant("function", { id: callId, function: z.looseObject({ name: nameUpTo(64), arguments: z.string() }) }),
  openVariant("custom", { id: callId, custom: z.looseObject({ name: z.string(), input: z.string() }) }),
]);
const message = z.discriminatedUnion("role", [
  z.looseObject({ role: z.literal(["system", "developer", "user", "function"]), content }),
  z.looseObject({
    role: z.literal("assistant"),
    content: z.nullish(content),
    tool_calls: z.nullish(z.array(toolCall)),
  }),
  z.looseObject({ role: z.literal("tool"), content, tool_call_id: callId }),
]);
const tool = z.discriminatedUnion("type", [
  openVariant("function", {
    function: z.looseObject({ name: nameUpTo(64), parameters: z.nullish(jsonObject), strict: optionalFlag }),
  }),
  openVariant("custom", { custom: z.looseObject({ name: z.string() }) }),
]);
const named = z.object({ name: z.string() });
const penalty = z.nullish(z.number().check(z.gte(-2), z.lte(2)));

const schema = z.looseObject({
  ...commonFields,
  messages: z.array(message).check(z.minLength(1)),
  tools: z.nullish(z.array(tool).check(z.maxLength(128))),
  tool_choice: z.nullish(
    z.union([
      z.enum(["auto", "none", "required", "any"]),
      z.discriminatedUnion("type", [
        variant("function", { function: named }),
        variant("custom", { custom: named }),
        variant("allowed_tools", { allowed_tools: z.looseObject({ mode: z.enum(["auto", "required"]) }) }),
      ]),
    ]),
  ),
  response_format: z.nullish(
    z.discriminatedUnion("type", [
      variant(["text", "json_object"], {}),
      variant("json_schema", { json_schema: z.strictObject(schemaFormat) }),
    ]),
  ),
  reasoning_effort: z.nullish(z.enum(allEfforts)),
  max_tokens: z.nullish(z.int().check(z.gte(1))),
  max_completion_tokens: z.nullish(z.int().check(z.gte(1))),
  stop: z.nullish(z.union([z.string(), z.array(z.string())])),
  stream_options: z.nullish(z.strictObject({ include_usage: optionalFlag, ...unchecked("include_obfuscation") })),
  n: z.nullish(z.int().check(z.gte(1))),
  frequency_penalty: penalty,
  presence_penalty: penalty,
  verbosity,
  ...unchecked("audio function_call functions logit_bias logprobs modalities prediction seed web_search_options"),
});

export const openaiFields = Object.keys(schema.shape);
export type ChatBody = z.infer<typeof schema>;
export type ChatMessage = ChatBody["messages"][number];

export interface ChatRequest extends Settings {
  call: Call;
  body: ChatBody;
}

export const callsOf = (message: ChatMessage) => (message.role === "assistant" ? list(message.tool_calls) : []);

export function readChatRequest(call: Call, dialect: Dialect): ChatRequest {
  const body = parseShape(schema, withPlainTools(call.record.body, dialect), wording);
  const { response_format: format, reasoning_effort: effort } = body;
  const model = call.record.dialect ? unknownModel : modelFor(body.model);
  const schemas = list(body.tools).flatMap((tool, at): DeclaredSchema[] =>
    tool.type === "function"
      ? [
          {
            schema: tool.function.parameters,
            strict: tool.function.strict,
            owner: `function '${tool.function.name}'`,
            param: `tools[${at}].function.parameters`,
          },
        ]
      : [],
  );
  if (format?.type === "json_schema")
    schemas.push({
      ...format.json_schema,
      owner: `response_format '${format.json_schema.name}'`,
      param: "response_format",
    });
  const reasons = effort ? effort !== "none" : (dialect.reasons?.(body) ?? model.defaultEffort !== "none");
  const prompt = promptOf(body, reasons);
  return {
    call,
    body,
    model,
    prompt,
    schemas,
    effort,
    effortParam: "reasoning_effort",
    verbosity: body.verbosity,
    jsonMode: format?.type === "json_object",
  };
}

function withPlainTools(body: unknown, { plainTools }: Dialect): unknown {
  if (!plainTools || !isObject(body) || !Array.isArray(body.tools)) return body;
  return { ...body, tools: plainTools(body.tools.filter(isObject)) };
}

function promptOf(body: ChatBody, reasons: boolean): Prompt {
  const { messages, response_format: format } = body;
  const start = messages.findIndex(({ role }) => role !== "system" && role !== "developer");
  const system = start < 0 ? messages : messages.slice(0, start);
  return {
    format: "chat",
    model: body.model,
    system: system.map(({ content }) => textOf(content)).join("\n"),
    turns: messages.slice(system.length).map(turnOf),
    tools: [
      ...ofType(list(body.tools), "function").map((tool) => ({
        name: tool.function.name,
        schema: tool.function.parameters,
      })),
      ...ofType(list(body.tools), "custom").map((tool) => ({ name: tool.custom.name, custom: true })),
    ],
    toolChoice: choiceOf(body.tool_choice ?? "auto"),
    parallelCalls: body.parallel_tool_calls !== false,
    webSearch: Boolean(body.web_search_options),
    outputSchema:
      format?.type === "json_schema" ? format.json_schema.schema : format?.type === "json_object" ? {} : undefined,
    reasons,
    maxTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
    stopSequences: list(body.stop),
  };
}

function turnOf(message: ChatMessage) {
  const text = textOf(message.content);
  if (message.role === "tool") return turn("user", { results: [{ id: message.tool_call_id, text }] });
  const calls = callsOf(message).map((call) => ({
    id: call.id,
    name: call.type === "function" ? call.function.name : call.custom.name,
  }));
  return turn(message.role === "user" || message.role === "assistant" ? message.role : "system", { text, calls });
}

function choiceOf(choice: NonNullable<ChatBody["tool_choice"]>): Prompt["toolChoice"] {
  if (typeof choice === "string") return choice === "any" ? "required" : choice;
  if (choice.type === "allowed_tools") return choice.allowed_tools.mode;
  return choice.type === "function" ? choice.function : choice.custom;
}
