import * as z from "zod/mini";
import { invalidRequest } from "../../conversation/errors.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import { asList, asObject, asText } from "../../conversation/loose.ts";
import {
  type ClientRequest,
  EFFORTS,
  type Output,
  type Reasoning,
  type Request,
  type Settings,
  type Tool,
  type ToolChoice,
  type WebSearch,
} from "../../conversation/request.ts";
import type { Address } from "../codec.ts";
import {
  anyObject,
  anyText,
  anything,
  check,
  notEmpty,
  optionalFlag,
  optionalText,
  Reading,
  someText,
  tokenLimit,
} from "../reading.ts";
import { camelCased, message, messages, numeric, strings } from "./protobuf.ts";
import { Contents } from "./read-contents.ts";
import { readJsonSchema, readOpenApiSchema } from "./read-schema.ts";

const thinkingConfig = message({
  includeThoughts: optionalFlag,
  thinkingBudget: z.nullish(numeric(z.int().check(z.gte(-1)))),
  thinkingLevel: z.nullish(
    z.pipe(z.string().check(z.toLowerCase()), z.enum([...EFFORTS, "thinking_level_unspecified"])),
  ),
});

const generationFields = {
  maxOutputTokens: z.nullish(numeric(tokenLimit)),
  temperature: z.nullish(numeric(z.number().check(z.gte(0)))),
  topP: z.nullish(numeric(z.number().check(z.gte(0), z.lte(1)))),
  topK: z.nullish(numeric(z.number())),
  seed: z.nullish(numeric(z.number())),
  frequencyPenalty: z.nullish(numeric(z.number())),
  presencePenalty: z.nullish(numeric(z.number())),
  stopSequences: z.nullish(strings),
  candidateCount: z.nullish(numeric(z.int().check(z.gte(0), z.lte(128)))),
  responseLogprobs: optionalFlag,
  responseModalities: z.nullish(strings),
  responseMimeType: optionalText,
  responseSchema: z.nullish(anyObject),
  responseJsonSchema: z.nullish(anyObject),
  responseFormat: anything,
  thinkingConfig: z.nullish(thinkingConfig),
};

const callingConfig = message({ mode: optionalText, allowedFunctionNames: z.nullish(strings) });

const requestSchema = z.object({
  model: optionalText,
  contents: messages.check(notEmpty),
  systemInstruction: z.nullish(z.union([anyObject, anyText], "expected an object")),
  tools: z.nullish(messages),
  toolConfig: z.nullish(message({ functionCallingConfig: z.nullish(callingConfig) })),
  generationConfig: z.nullish(message(generationFields)),
  serviceTier: optionalText,
  cachedContent: optionalText,
  continuationToken: optionalText,
});

type Fields = z.infer<typeof requestSchema>;
type Generation = NonNullable<Fields["generationConfig"]>;

export function readRequest(body: JsonObject, address?: Address): ClientRequest {
  const members = camelCased(body);
  const fields = check(requestSchema, members, "");
  const named = fields.model?.replace(/^models\//, "");
  if (address && named && named !== address.model) throw invalidRequest("model", "differs from the model in the URL.");
  const reading = new Reading();
  reading.leaveOutOthers(members, requestSchema.shape);
  if (fields.cachedContent) reading.nativeOnly("cachedContent", "a cache kept by Google");
  if (fields.continuationToken) reading.nativeOnly("continuationToken", "continuing a paused answer");

  const contents = new Contents(reading);
  if (fields.systemInstruction) contents.readSystem(fields.systemInstruction);
  contents.readContents(fields.contents);
  const calling = fields.toolConfig?.functionCallingConfig;
  const mode = calling?.mode?.toUpperCase();
  const tier = fields.serviceTier?.toLowerCase();
  const settings = readGeneration(fields.generationConfig ?? {}, reading);
  settings.toolChoice = readToolChoice(mode, calling?.allowedFunctionNames);
  settings.serviceTier = tier === "flex" || tier === "priority" ? tier : undefined;
  return reading.finish("gemini", body, {
    model: address?.model ?? named ?? "",
    stream: address?.stream ?? false,
    turns: contents.turns,
    ...readTools(fields.tools ?? [], mode === "VALIDATED", reading),
    settings,
  });
}

function readGeneration(config: Generation, reading: Reading): Settings {
  reading.leaveOutOthers(config, generationFields, "generationConfig.");
  reading.several("generationConfig.candidateCount", config.candidateCount);
  if (config.responseLogprobs) reading.nativeOnly("generationConfig.responseLogprobs", "asking for log probabilities");
  if (config.responseFormat) {
    reading.obstacle("generationConfig.responseFormat", "is not translated. Use responseJsonSchema.");
  }
  if (config.responseModalities?.some((modality) => modality.toUpperCase() !== "TEXT")) {
    reading.nativeOnly("generationConfig.responseModalities", "output other than text");
  }
  return {
    maxOutputTokens: config.maxOutputTokens ?? undefined,
    temperature: config.temperature ?? undefined,
    topP: config.topP ?? undefined,
    topK: config.topK ?? undefined,
    seed: config.seed ?? undefined,
    frequencyPenalty: config.frequencyPenalty ?? undefined,
    presencePenalty: config.presencePenalty ?? undefined,
    stop: config.stopSequences ?? undefined,
    reasoning: readReasoning(config.thinkingConfig ?? {}),
    output: readOutput(config, reading),
  };
}

function readReasoning({
  includeThoughts,
  thinkingBudget,
  thinkingLevel,
}: z.infer<typeof thinkingConfig>): Reasoning | undefined {
  const show = includeThoughts ?? undefined;
  const effort = EFFORTS.find((level) => level === thinkingLevel);
  const budget = thinkingBudget && thinkingBudget > 0 ? thinkingBudget : undefined;
  if (thinkingBudget === 0 && !effort) return { mode: "off" };
  return effort || thinkingBudget ? { mode: "on", effort, budget, show } : unlessEmpty({ show });
}

function readOutput(
  { responseMimeType: type, responseSchema, responseJsonSchema }: Generation,
  reading: Reading,
): Output | undefined {
  if (type && type !== "application/json" && type !== "text/plain") {
    return reading.nativeOnly("generationConfig.responseMimeType", `output of type ${type}`);
  }
  const schema = responseJsonSchema
    ? readJsonSchema(responseJsonSchema)
    : responseSchema && readOpenApiSchema(responseSchema);
  if (schema) return { type: "schema", schema, strict: true };
  return type === "application/json" ? { type: "json" } : undefined;
}

function readToolChoice(mode: string | undefined, names: string[] | null | undefined): ToolChoice | undefined {
  const among = names?.length ? names.map((name) => ({ name })) : undefined;
  if (mode === "NONE") return { mode: "none" };
  if (mode === "ANY") return { mode: "required", among };
  return mode ? { mode: "auto", among } : undefined;
}

const declaration = message({
  name: someText,
  description: optionalText,
  parameters: z.nullish(anyObject),
  parametersJsonSchema: z.nullish(anyObject),
});

function readTools(groups: JsonObject[], isValidated: boolean, reading: Reading): Pick<Request, "tools" | "webSearch"> {
  const tools: Tool[] = [];
  let webSearch: WebSearch | undefined;
  for (const [index, group] of groups.entries()) {
    for (const [kind, value] of Object.entries(camelCased(group))) {
      const path = `tools[${index}].${kind}`;
      if (!value) continue;
      if (kind === "functionDeclarations") {
        for (const [position, raw] of check(messages, value, path).entries()) {
          tools.push(readFunction(raw, `${path}[${position}]`, isValidated));
        }
      } else if (kind === "googleSearch" || kind === "googleSearchRetrieval") {
        const excluded = asList(camelCased(asObject(value)).excludeDomains).map(asText);
        webSearch = { blockedDomains: excluded.length ? excluded : undefined };
      } else reading.nativeOnly(path, `the hosted tool "${kind}"`);
    }
  }
  return { tools, webSearch };
}

function readFunction(raw: JsonObject, path: string, strict: boolean): Tool {
  const { name, description, parameters, parametersJsonSchema } = check(declaration, raw, path);
  const schema = parametersJsonSchema
    ? readJsonSchema(parametersJsonSchema)
    : parameters && readOpenApiSchema(parameters);
  return {
    type: "function",
    name,
    description: description ?? undefined,
    parameters: schema ?? undefined,
    strict: strict || undefined,
  };
}
