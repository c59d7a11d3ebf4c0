import * as z from "zod/mini";
import type { Call } from "../call.ts";
import { isUnknownFile } from "../files.ts";
import { isOpenObject, optionalProperties, propertiesOf, subschemas } from "../json-schema.ts";
import type { Prompt } from "../plan.ts";
import { type Complaint, enforce, type Rules } from "../refusal.ts";
import { jsonObject, optionalFlag, optionalText, unchecked } from "../shape.ts";
import { isObject, type JsonObject, list } from "../values.ts";
import { unsupported } from "./errors.ts";
import type { Effort, Model } from "./models.ts";

/** What Chat and Responses have in common. */

export const nameUpTo = (length: number) =>
  z.string().check(z.minLength(1), z.maxLength(length), z.regex(/^[a-zA-Z0-9_-]+$/));
export const verbosity = z.nullish(z.enum(["low", "medium", "high"]));
export const schemaFormat = {
  name: nameUpTo(64),
  schema: jsonObject,
  strict: optionalFlag,
  ...unchecked("description"),
};

export const commonFields = {
  model: z.string().check(z.minLength(1)),
  stream: optionalFlag,
  store: optionalFlag,
  temperature: z.nullish(z.number().check(z.gte(0), z.lte(2))),
  top_p: z.nullish(z.number().check(z.gte(0), z.lte(1))),
  top_logprobs: z.nullish(z.int().check(z.gte(0), z.lte(20))),
  parallel_tool_calls: optionalFlag,
  metadata: z.nullish(z.record(z.string().check(z.maxLength(64)), z.string().check(z.maxLength(512)))),
  safety_identifier: z.nullish(z.string().check(z.maxLength(128))),
  user: optionalText,
  prompt_cache_key: z.nullish(z.string().check(z.maxLength(64))),
  prompt_cache_retention: z.nullish(z.enum(["in_memory", "in-memory", "24h"])),
  prompt_cache_options: z.nullish(jsonObject),
  ...unchecked("service_tier moderation"),
};

export interface DeclaredSchema {
  schema: unknown;
  strict?: boolean | null;
  /** Such as `function 'weather'`. */
  owner: string;
  param: string;
}

export interface Settings {
  body: z.infer<z.ZodMiniObject<typeof commonFields>> & JsonObject;
  model: Model;
  prompt: Prompt;
  effort?: Effort | null;
  effortParam: string;
  verbosity?: string | null;
  jsonMode: boolean;
  schemas: DeclaredSchema[];
}

const isSet = (value: unknown) => value !== undefined && value !== null;

const settingRules: Rules<Settings> = {
  "the model has the effort": ({ model: { efforts }, effort, effortParam: param }) => {
    if (!effort || efforts.includes(effort)) return;
    if (efforts.length === 0) return unsupported(param);
    const supported = efforts.map((each) => `'${each}'`).join(", ");
    return {
      message: `Unsupported value: '${param}' does not support '${effort}' with this model. Supported values are: ${supported}.`,
      param,
      code: "unsupported_value",
    };
  },
  "the model has the parameter": ({ model, body }) => {
    const field = model.refusedFields.find((name) => isSet(body[name]));
    return field && unsupported(field, field === "max_tokens" ? " Use 'max_completion_tokens' instead." : "");
  },
  "reasoning rules out sampling settings": ({ model, prompt, body }) => {
    if (!prompt.reasons || model.lenient) return;
    if ((body.temperature ?? 1) !== 1) return unsupported("temperature");
    if (isSet(body.top_p)) return unsupported("top_p");
    const field = ["frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs"].find(
      (name) => body[name],
    );
    return field && unsupported(field);
  },
  "older models have one verbosity": ({ model, verbosity }) =>
    model.efforts.length === 0 &&
    (verbosity ?? "medium") !== "medium" && {
      message: `Unsupported value: 'verbosity' does not support '${verbosity}' with this model. Supported values are: 'medium'.`,
      param: "verbosity",
      code: "unsupported_value",
    },
  "cache settings suit the model": ({ model, body }) => {
    if (body.prompt_cache_options && !model.explicitCache && !model.lenient) return unsupported("prompt_cache_options");
    return (
      model.onlyLongRetention &&
      (body.prompt_cache_retention ?? "24h") !== "24h" &&
      unsupported("prompt_cache_retention")
    );
  },
  "metadata has at most 16 pairs": ({ body }) =>
    Object.keys(body.metadata ?? {}).length > 16 && {
      message: "Invalid 'metadata': too many properties. Expected an object with at most 16 properties.",
      param: "metadata",
      code: "object_above_max_properties",
    },
  "JSON mode needs a mention of JSON": ({ jsonMode, prompt }) =>
    jsonMode &&
    ![prompt.system, ...prompt.turns.map(({ text }) => text)].some((text) => /json/i.test(text)) &&
    "Input messages must contain the word 'json' in some form to use a format of type 'json_object'.",
  "a forced tool is declared": ({ prompt: { toolChoice, tools } }) =>
    typeof toolChoice === "object" &&
    !tools.some(({ name }) => name === toolChoice.name) && {
      message: `Tool choice '${toolChoice.name}' not found in 'tools' parameter.`,
      param: "tool_choice",
    },
};

const formats = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
const forbidden = ["allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas"];

function schemaProblem({ schema, strict }: DeclaredSchema): string | undefined {
  if (!isObject(schema) || Object.keys(schema).length === 0) return;
  if ((schema.type ?? (strict ? "None" : "object")) !== "object")
    return `schema must be a JSON Schema of 'type: "object"', got 'type: "${schema.type ?? "None"}"'.`;
  if (!strict) return;
  if (schema.anyOf) return "schema must have type 'object' and not have 'anyOf' at the top level.";
  const nodes = [...subschemas(schema)];
  for (const { node, path, level } of nodes) {
    const problem = level > 10 ? "10 levels of nesting exceeds limit" : strictProblem(node);
    if (problem) return `In context=(${path.map((key) => `'${key}'`).join(", ")}), ${problem}.`;
  }
  const names = nodes.flatMap(({ node }) => Object.keys(propertiesOf(node)));
  const values = nodes.flatMap(({ node }) => list(node.enum));
  if (names.length > 5000 || values.length > 1000 || [...names, ...values].join("").length > 120_000)
    return "the schema exceeds the size limits of strict mode.";
}

function strictProblem(node: JsonObject): string | undefined {
  const keyword = forbidden.find((name) => name in node);
  const [optional] = optionalProperties(node);
  if (keyword) return `'${keyword}' is not permitted`;
  if (isOpenObject(node)) return "'additionalProperties' is required to be supplied and to be false";
  if (optional)
    return `'required' is required to be supplied and to be an array including every key in properties. Missing '${optional}'`;
  if (node.format && !formats.test(String(node.format))) return `'${node.format}' is not a valid format`;
  if (list(node.enum).length > 250 && list(node.enum).join("").length > 15_000) return "the enum's values are too long";
}

const schemaRules: Rules<DeclaredSchema> = {
  "a schema is an object, and a strict one keeps to the subset": (declared) => {
    const problem = schemaProblem(declared);
    const code = declared.owner.startsWith("function") ? "invalid_function_parameters" : "invalid_json_schema";
    return problem && { message: `Invalid schema for ${declared.owner}: ${problem}`, param: declared.param, code };
  },
};

export function checkSettings(settings: Settings): void {
  enforce(settingRules, [settings]);
  enforce(schemaRules, settings.schemas);
}

export function unknownFile(call: Call, id: unknown, param: string): Complaint | false {
  return isUnknownFile(call, "file-", id) && { status: 404, message: `Files [${id}] were not found`, param };
}
