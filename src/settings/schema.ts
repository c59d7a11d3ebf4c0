// What dragoman.yaml may hold. docs/settings.md describes every key.
import * as z from "zod";
import { CHAT_SERVER_NAMES } from "../catalog/dialects.ts";
import { count, formats, headerValue, httpUrl, number, oneOrMany, onOrOff, positive, text } from "./values.ts";

export const PROVIDER_TYPES = [
  "openai",
  "openai-compatible",
  "anthropic",
  "gemini",
  "azure",
  "bedrock",
  "vertex",
  "demo",
] as const;

const seconds = number(z.number().positive().max(86_400));

const provider = z.strictObject({
  type: z.enum(PROVIDER_TYPES),
  /** Without a trailing slash. Absent for the vendor's own address. */
  base_url: httpUrl.optional(),
  /** One entry for each credential. Empty where the provider needs no key. */
  api_key: oneOrMany(headerValue).default([]),
  headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header name"), headerValue).default({}),
  formats: formats.optional(),
  dialect: z.enum(CHAT_SERVER_NAMES).optional(),
  timeouts: z
    .strictObject({ connect: seconds.default(10), first_byte: seconds.default(1500), idle: seconds.default(1500) })
    .prefault({}),
  // Azure
  api_version: text.optional(),
  // Bedrock
  region: text.optional(),
  profile: text.optional(),
  access_key_id: text.optional(),
  secret_access_key: text.optional(),
  session_token: text.optional(),
  // Vertex
  project: text.optional(),
  location: text.optional(),
  credentials_file: text.optional(),
});

const price = number(
  z
    .number()
    .min(0)
    .max(1_000_000)
    .refine((usd) => Number(usd.toFixed(6)) === usd, "can have six decimals at most"),
);

const tokenPrices = {
  input: price,
  output: price,
  cache_read: price.optional(),
  cache_write_5m: price.optional(),
  cache_write_1h: price.optional(),
};

const pricing = z.strictObject({
  ...tokenPrices,
  tiers: z.array(z.strictObject({ above_input_tokens: count, ...tokenPrices })).optional(),
  service_tiers: z.record(text, number(z.number().min(0).max(100))).optional(),
  web_search_per_1k: price.optional(),
});

const channel = z.strictObject({
  provider: text,
  model: text.optional(),
  weight: positive.optional(),
  priority: number(z.number().int()).optional(),
});

const model = z.strictObject({
  aliases: oneOrMany(text).default([]),
  channels: z.array(channel).min(1, "needs at least one channel"),
  fallbacks: oneOrMany(text).default([]),
  formats: formats.optional(),
  pricing: pricing.optional(),
  auto_cache: onOrOff.default(true),
  context_window: count.optional(),
  max_output_tokens: count.optional(),
  like: text.optional(),
});

export const settingsSchema = z.strictObject({
  /** A SQLite file, `:memory:`, or a `postgres://` address. */
  database: text
    .regex(/^(?!(?!postgres(?:ql)?:)\w+:\/\/)/, "must be a file's path or a postgres:// address")
    .default("./dragoman.db"),
  admin_key: headerValue.optional(),
  providers: z
    .record(z.string().regex(/^[\w.-]+$/, "can hold only letters, digits, _, . and -"), provider)
    .refine((providers) => Object.keys(providers).length > 0, "needs at least one provider"),
  models: z.record(text, model).optional(),
  public_catalog: onOrOff.default(false),
  cors: z.strictObject({ origins: oneOrMany(text).default([]) }).prefault({}),
  chat_prompt_tokens: z.enum(["total", "uncached"]).default("total"),
  responses: z.strictObject({ retention_days: positive.default(30) }).prefault({}),
  log: z
    .strictObject({
      level: z.enum(["trace", "debug", "info", "warn", "error", "silent"]).default("info"),
      capture_bodies: onOrOff.default(false),
      capture_retention_hours: positive.default(24),
    })
    .prefault({}),
  telemetry: z.strictObject({ otlp_endpoint: httpUrl.optional() }).prefault({}),
  limits: z
    .strictObject({
      max_body_mb: number(z.number().positive().max(500)).default(64),
      max_concurrent_requests: count.default(10_000),
      max_buffered_mb: positive.default(1024),
      max_sockets: count.default(20_000),
      max_stall_seconds: number(z.number().min(0.5).max(86_400)).default(120),
    })
    .prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;
export type ProviderSettings = z.output<typeof provider>;
export type ModelSettings = z.output<typeof model>;
export type ProviderType = ProviderSettings["type"];
