import * as z from "zod/mini";
import { REPORTING } from "../refusal.ts";
import { jsonObject, preprocess, unchecked } from "../shape.ts";
import { isObject, type JsonObject, list } from "../values.ts";

/** Protobuf JSON: names in either case, null for absent, one item for a list, numbers as strings, enums in any case. */
export function proto<Shape extends z.core.$ZodShape>(shape: Shape) {
  const camel = (name: string) => name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
  return preprocess(
    (value) => {
      if (!isObject(value) || isCanonical(value)) return value;
      const present = Object.entries(value).filter(([, field]) => field !== null);
      return Object.fromEntries(present.map(([name, field]) => [camel(name) in shape ? camel(name) : name, field]));
    },
    z.partial(z.strictObject(shape)),
  );
}

function isCanonical(message: JsonObject): boolean {
  for (const name in message) if (message[name] === null || name.includes("_")) return false;
  return true;
}

export const repeated = <T extends z.ZodMiniType>(item: T) => preprocess((value) => list(value), z.array(item));
const numeric = (range = z.number()) =>
  preprocess((value) => (typeof value === "string" ? Number(value) : value), range);
const named = <const Name extends string>(...names: Name[]) =>
  preprocess((value) => (typeof value === "string" ? value.toUpperCase() : value), z.enum(names));

interface OpenApiSchema {
  type?: string;
  enum?: string[];
  required?: string[];
  items?: OpenApiSchema;
  anyOf?: OpenApiSchema[];
  properties?: Record<string, OpenApiSchema>;
}

const openApiSchema: z.ZodMiniType<OpenApiSchema> = z.lazy(() =>
  proto({
    type: z.pipe(
      named("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL", "TYPE_UNSPECIFIED"),
      z.transform((type) => type.toLowerCase()),
    ),
    enum: z.array(z.string()),
    required: repeated(z.string()),
    items: openApiSchema,
    anyOf: z.array(openApiSchema),
    properties: z.record(z.string(), openApiSchema),
    ...unchecked(`default description example format maxItems maxLength maxProperties maximum minItems minLength minProperties
      minimum nullable pattern propertyOrdering title`),
  }),
);

/** Zod compiles no schema that holds a recursive one, so this one is parsed apart. */
const anySchema = z.pipe(
  z.unknown(),
  z.transform((value, context): OpenApiSchema => {
    const result = openApiSchema.safeParse(value, REPORTING);
    for (const issue of result.error?.issues ?? []) context.issues.push({ ...issue } as z.core.$ZodRawIssue);
    return result.data ?? z.NEVER;
  }),
);

const media = {
  inlineData: proto({ mimeType: z.string(), data: z.string(), displayName: z.string() }),
  fileData: proto({ mimeType: z.string(), fileUri: z.string(), displayName: z.string() }),
};
const part = proto({
  text: z.string(),
  thought: z.boolean(),
  thoughtSignature: z.string(),
  ...media,
  functionCall: proto({ id: z.string(), name: z.string(), args: jsonObject }),
  functionResponse: proto({
    id: z.string(),
    name: z.string(),
    response: jsonObject,
    parts: repeated(proto(media)),
    ...unchecked("willContinue scheduling"),
  }),
  ...unchecked(`executableCode codeExecutionResult toolCall toolResponse mediaResolution audioTranscription videoMetadata partMetadata
    mediaProcessing speechMetadata documentMetadata spreadsheetMetadata audioMetadata imageMetadata`),
});
export const content = proto({ role: z.string().check(z.toLowerCase()), parts: repeated(part) });

const declaration = proto({
  name: z.string(),
  parameters: anySchema,
  parametersJsonSchema: z.unknown(),
  response: anySchema,
  ...unchecked("description behavior responseJsonSchema"),
});

export const promptFields = {
  model: z.string(),
  contents: repeated(content),
  systemInstruction: content,
  tools: repeated(
    proto({
      functionDeclarations: repeated(declaration),
      googleSearch: jsonObject,
      ...unchecked(
        "googleSearchRetrieval codeExecution urlContext computerUse fileSearch googleMaps mcpServers retrieval enterpriseWebSearch exaAiSearch parallelAiSearch",
      ),
    }),
  ),
  toolConfig: proto({
    functionCallingConfig: proto({
      mode: named("AUTO", "ANY", "NONE", "VALIDATED", "MODE_UNSPECIFIED"),
      allowedFunctionNames: repeated(z.string()),
      ...unchecked("streamFunctionCallArguments"),
    }),
    ...unchecked("retrievalConfig includeServerSideToolInvocations"),
  }),
};

export const generationConfig = proto({
  temperature: numeric(z.number().check(z.gte(0), z.lte(2))),
  topP: numeric(z.number().check(z.gte(0), z.lte(1))),
  topK: numeric(),
  candidateCount: numeric(),
  maxOutputTokens: numeric(z.number().check(z.gte(1))),
  stopSequences: repeated(z.string()),
  presencePenalty: numeric(),
  frequencyPenalty: numeric(),
  logprobs: numeric(z.number().check(z.gte(0), z.lte(20))),
  responseMimeType: z.string(),
  responseSchema: anySchema,
  responseJsonSchema: z.unknown(),
  thinkingConfig: proto({
    includeThoughts: z.boolean(),
    thinkingBudget: numeric(),
    thinkingLevel: named("MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH", "THINKING_LEVEL_UNSPECIFIED"),
    prefixMismatchBehavior: named("ERROR", "DROP"),
  }),
  ...unchecked(`seed responseLogprobs responseModalities responseFormat mediaResolution speechConfig imageConfig audioTimestamp
    audioTranscriptionConfig enableAffectiveDialog enableEnhancedCivicAnswers translationConfig`),
});

export const generateBody = proto({
  ...promptFields,
  generationConfig,
  safetySettings: repeated(proto({ category: z.string(), ...unchecked("threshold method") })),
  cachedContent: z.string(),
  cacheControl: proto({ mode: z.string() }),
  continuationToken: z.string(),
  ...unchecked("serviceTier store labels generationOutputConfig modelArmorConfig"),
});

export type Body = z.infer<typeof generateBody>;
export type Config = z.infer<typeof generationConfig>;
export type Part = z.infer<typeof part>;
export type Declaration = z.infer<typeof declaration>;
