// What this gateway serves, and how it is doing.
import * as z from "zod";
import { FORMATS } from "../../conversation/format.ts";
import type { ServedModel } from "../../routing/served-model.ts";
import { PROVIDER_TYPES } from "../../settings/schema.ts";
import { adminRoute } from "./route.ts";
import { isoTime, time } from "./values.ts";

const status = z.object({
  ready: z.boolean().describe("False while the database cannot be written."),
  database: z.enum(["sqlite", "postgres"]),
  capture_bodies: z.boolean(),
  capture_retention_hours: z.number(),
  providers: z.array(z.object({ name: z.string(), type: z.enum(PROVIDER_TYPES) })),
});

const channelRecord = z.object({
  id: z.string(),
  model: z.string(),
  provider: z.string(),
  state: z.enum(["healthy", "cooling", "waiting"]).describe("A cooling channel is tried last, a waiting one never."),
  until: time.nullable(),
  cause: z.string().nullable().describe("The code of the error that caused the state."),
});

const prices = z.object({ input: z.number(), output: z.number(), cache_read: z.number().optional() });

const modelRecord = z.object({
  id: z.string(),
  name: z.string(),
  aliases: z.array(z.string()).readonly(),
  kind: z.enum(["chat", "embedding", "unknown"]),
  providers: z.array(z.string()),
  client_formats: z.array(z.enum(FORMATS)).readonly(),
  upstream_formats: z.array(z.enum(FORMATS)),
  context_window: z.int().nullable(),
  max_output_tokens: z.int().nullable(),
  reasons: z.boolean(),
  pricing: prices
    .extend({
      tiers: z
        .array(prices.extend({ above_input_tokens: z.int() }))
        .readonly()
        .optional(),
    })
    .nullable()
    .describe("USD per million tokens."),
  stage: z.enum(["active", "preview", "deprecated", "retired"]),
  retires_on: z.iso.date().nullable(),
  replacement: z.string().nullable(),
});

export type GatewayStatus = z.output<typeof status>;
export type ChannelRecord = z.output<typeof channelRecord>;
export type ModelRecord = z.output<typeof modelRecord>;

export const gatewayRoutes = [
  adminRoute(
    { method: "GET", path: "/admin/status", name: "getStatus", summary: "Get the gateway's status", reply: status },
    async ({ accounts, gateway: { settings } }) => ({
      ready: accounts.isReady,
      database: accounts.database.engine,
      capture_bodies: settings.log.capture_bodies,
      capture_retention_hours: settings.log.capture_retention_hours,
      providers: Object.entries(settings.providers).map(([name, { type }]) => ({ name, type })),
    }),
  ),
  adminRoute(
    {
      method: "GET",
      path: "/admin/channels",
      name: "listChannels",
      summary: "List channels and their health, as this gateway has seen it",
      reply: z.object({ data: z.array(channelRecord) }),
    },
    async ({ gateway }) => ({
      data: gateway.router.health().map(({ id, model, provider, state, until, cause }) => ({
        id,
        model,
        provider,
        state,
        until: isoTime(until),
        cause: cause ?? null,
      })),
    }),
  ),
  adminRoute(
    {
      method: "GET",
      path: "/admin/models",
      name: "listModels",
      summary: "List the models that are served",
      reply: z.object({ data: z.array(modelRecord) }),
    },
    async ({ gateway }) => ({ data: gateway.router.list().map(modelRecordOf) }),
  ),
];

function modelRecordOf({
  id,
  name,
  aliases,
  kind,
  channels,
  formats,
  traits,
  pricing,
  lifecycle,
}: ServedModel): ModelRecord {
  return {
    id,
    name,
    aliases,
    kind,
    providers: [...new Set(channels.map(({ provider }) => provider.name))],
    client_formats: formats,
    upstream_formats: [...new Set(channels.flatMap((channel) => channel.formats))],
    context_window: traits.contextWindow ?? null,
    max_output_tokens: traits.maxOutputTokens ?? null,
    reasons: traits.reasoning !== undefined,
    pricing: modelRecord.shape.pricing.parse(pricing ?? null),
    stage: lifecycle.stage,
    retires_on: lifecycle.retiresOn ?? null,
    replacement: lifecycle.replacement ?? null,
  };
}
