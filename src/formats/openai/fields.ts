// Request fields that Chat and Responses share.
import * as z from "zod/mini";
import type { Target } from "../../catalog/target.ts";
import { type JsonObject, unlessEmpty } from "../../conversation/json.ts";
import { EFFORTS, type Output, type Reasoning, type Settings, type WebSearch } from "../../conversation/request.ts";
import type { CacheMark, MediaPart } from "../../conversation/turns.ts";
import { kindOf, mediaTypeOfName, sourceOfUrl } from "../media.ts";
import {
  anyObject,
  anyText,
  anything,
  cacheControl,
  check,
  optionalFlag,
  optionalText,
  type Reading,
  readCacheControl,
  someText,
} from "../reading.ts";

export const effort = optionalText;

export const sharedFields = {
  model: someText,
  stream: optionalFlag,
  temperature: z.nullish(z.number().check(z.gte(0))),
  top_p: z.nullish(z.number().check(z.gte(0), z.lte(1))),
  frequency_penalty: z.nullish(z.number()),
  presence_penalty: z.nullish(z.number()),
  top_logprobs: z.nullish(z.int()),
  parallel_tool_calls: optionalFlag,
  service_tier: optionalText,
  user: optionalText,
  safety_identifier: optionalText,
  prompt_cache_key: optionalText,
  prompt_cache_retention: optionalText,
  prompt_cache_options: z.nullish(z.object({ mode: optionalText, ttl: optionalText, prewarm: optionalFlag })),
  cache_control: cacheControl,
  moderation: anything,
};

export function readSharedFields(fields: z.infer<z.ZodMiniObject<typeof sharedFields>>, reading: Reading): Settings {
  const { service_tier: tier, prompt_cache_options: cacheOptions } = fields;
  if (fields.top_logprobs) reading.nativeOnly("top_logprobs", "asking for log probabilities");
  if (fields.moderation) reading.nativeOnly("moderation", "a moderation policy");
  if (cacheOptions?.prewarm) reading.nativeOnly("prompt_cache_options.prewarm", "filling the cache without an answer");
  const keepsLong = fields.prompt_cache_retention === "24h" || cacheOptions?.ttl === "12h";
  return {
    temperature: fields.temperature ?? undefined,
    topP: fields.top_p ?? undefined,
    frequencyPenalty: fields.frequency_penalty ?? undefined,
    presencePenalty: fields.presence_penalty ?? undefined,
    parallelToolCalls: fields.parallel_tool_calls ?? undefined,
    serviceTier: tier && tier !== "auto" && tier !== "default" ? tier : undefined,
    user: fields.safety_identifier ?? fields.user ?? undefined,
    cacheKey: fields.prompt_cache_key ?? undefined,
    cache: keepsLong ? { ttl: "1h", advisory: true } : readCacheControl(fields.cache_control),
    cacheMarkedOnly: cacheOptions?.mode === "explicit" || undefined,
  };
}

export function writeSharedFields(settings: Settings, { traits, dialect }: Target): JsonObject {
  const { cacheBreakpoints, cacheRetention } = traits.quirks;
  const keepsLong = settings.cache?.ttl === "1h" && dialect.caching === "breakpoints";
  const cacheOptions = {
    mode: settings.cacheMarkedOnly ? "explicit" : undefined,
    ttl: keepsLong && dialect.format === "responses" ? "12h" : undefined,
  };
  return {
    temperature: settings.temperature,
    top_p: settings.topP,
    frequency_penalty: settings.frequencyPenalty,
    presence_penalty: settings.presencePenalty,
    parallel_tool_calls: settings.parallelToolCalls,
    service_tier: settings.serviceTier,
    prompt_cache_key: settings.cacheKey,
    prompt_cache_retention: keepsLong && cacheRetention && !cacheBreakpoints ? "24h" : undefined,
    prompt_cache_options: cacheBreakpoints && dialect.caching === "breakpoints" ? unlessEmpty(cacheOptions) : undefined,
  };
}

/** A level that the gateway does not know may still mean something to a server of the client's own format. */
export function readEffort(level: z.infer<typeof effort>, field: string, reading: Reading): Reasoning | undefined {
  if (!level) return undefined;
  if (level === "none") return { mode: "off" };
  const known = EFFORTS.find((name) => name === level);
  return known ? { mode: "on", effort: known } : reading.obstacle(field, `expected none, ${EFFORTS.join(", ")}.`);
}

export function writeEffort(reasoning: Reasoning | undefined): string | undefined {
  return reasoning?.mode === "off" ? "none" : reasoning?.effort;
}

export const cacheFields = { cache_control: cacheControl, prompt_cache_breakpoint: z.nullish(anyObject) };

export function readCacheFields(fields: z.infer<z.ZodMiniObject<typeof cacheFields>>): CacheMark | undefined {
  return readCacheControl(fields.cache_control) ?? (fields.prompt_cache_breakpoint ? { advisory: true } : undefined);
}

export const BREAKPOINT = { mode: "explicit" };

const schemaFormat = z.object({
  name: z.optional(anyText),
  description: optionalText,
  schema: anyObject,
  strict: optionalFlag,
});

/** `details` holds the schema: Chat nests it under `json_schema`, and Responses puts it beside `type`. */
export function readOutput(type: string, details: unknown, path: string, reading: Reading): Output | undefined {
  if (type === "text") return undefined;
  if (type === "json_object") return { type: "json" };
  if (type !== "json_schema") return reading.nativeOnly(path, `the output format "${type}"`);
  const { name, description, schema, strict } = check(schemaFormat, details, path);
  return { type: "schema", name, description: description ?? undefined, schema, strict: strict ?? false };
}

export function writeSchemaFormat(output: Output & { type: "schema" }): JsonObject {
  return {
    name: output.name ?? "response",
    description: output.description,
    schema: output.schema,
    strict: output.strict,
  };
}

export const fileFields = {
  file_data: optionalText,
  file_url: optionalText,
  file_id: optionalText,
  filename: optionalText,
};

export function readFile(file: z.infer<z.ZodMiniObject<typeof fileFields>>, path: string): MediaPart {
  const name = file.filename ?? undefined;
  if (file.file_id) {
    return { type: "media", kind: "document", name, source: { type: "file", vendor: "openai", id: file.file_id } };
  }
  const given = check(anyText, file.file_url ?? file.file_data ?? undefined, `${path}.file_data`);
  const isUrl = /^(?:data|https?):/.test(given);
  const namedType = mediaTypeOfName(name ?? (isUrl ? given.slice(0, 2048) : "")) ?? "application/pdf";
  const source = isUrl ? sourceOfUrl(given, path) : { type: "base64" as const, mediaType: namedType, data: given };
  return { type: "media", kind: kindOf(source.type === "base64" ? source.mediaType : namedType), name, source };
}

export const location = z.object({
  city: optionalText,
  region: optionalText,
  country: optionalText,
  timezone: optionalText,
});

export function readLocation(place: z.infer<typeof location> | null | undefined): WebSearch["location"] {
  return unlessEmpty({
    city: place?.city ?? undefined,
    region: place?.region ?? undefined,
    country: place?.country ?? undefined,
    timezone: place?.timezone ?? undefined,
  });
}
