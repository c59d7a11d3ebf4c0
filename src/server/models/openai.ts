// OpenAI's model objects, with the `tokenlab` extension that tells a client what each model accepts and costs.
import { PRICES_UPDATED_ON } from "../../catalog/catalog.ts";
import { formatUsd, type Pricing, parseUsd, type TokenPrices, withCachePrices } from "../../catalog/pricing.ts";
import { FORMAT_NAMES, FORMATS } from "../../conversation/format.ts";
import type { ServedModel } from "../../routing/served-model.ts";
import { codexModels } from "./codex.ts";

export function openaiList(all: readonly ServedModel[], query: URLSearchParams) {
  const models = filterModels(all, query);
  const forCodex = query.has("client_version") ? codexModels(models) : undefined;
  return { object: "list", data: models.map(openaiModel), models: forCodex };
}

export function openaiModel(model: ServedModel) {
  return { id: model.id, object: "model", created: 0, owned_by: ownerOf(model), tokenlab: extension(model) };
}

/** Keeps the models that match the `provider`, `category` and `tag` parameters. */
function filterModels(models: readonly ServedModel[], query: URLSearchParams): ServedModel[] {
  const matches = (name: string, values: string[]) => query.getAll(name).every((wanted) => values.includes(wanted));
  return models.filter(
    (model) =>
      matches("provider", [ownerOf(model)]) &&
      matches("category", [categoryOf(model)]) &&
      matches("tag", tagsOf(model)),
  );
}

export function modelPricing(model: ServedModel) {
  const { pricing_unit, has_complex_pricing, supported_operations, pricing } = extension(model);
  const { input_per_1m, output_per_1m, per_request, is_lock_price, currency } = pricing;
  return {
    model: model.id,
    pricing_unit,
    has_complex_pricing,
    supported_operations,
    scalar_pricing: { input_per_1m, output_per_1m, per_request, is_lock_price, currency },
    pricing_details: pricing,
  };
}

export function priceList(models: readonly ServedModel[]) {
  return {
    object: "pricing",
    updated_at: midnight(PRICES_UPDATED_ON),
    currency: "USD",
    data: models.map(modelPricing),
  };
}

export function midnight(day: string | undefined): string | null {
  return day ? `${day}T00:00:00Z` : null;
}

function extension(model: ServedModel) {
  const { traits, pricing, lifecycle } = model;
  const native = FORMATS.filter((format) => model.channels.some(({ formats }) => formats.includes(format)));
  const isChat = model.kind !== "embedding";
  return {
    aliases: model.aliases,
    category: categoryOf(model),
    capabilities: tagsOf(model),
    supported_operations: [categoryOf(model)],
    accepted_request_formats: isChat ? model.formats.map((format) => FORMAT_NAMES[format]) : [],
    native_request_formats: isChat ? native.map((format) => FORMAT_NAMES[format]) : [],
    max_input_tokens: traits.contextWindow ?? null,
    max_output_tokens: traits.maxOutputTokens ?? null,
    pricing: pricingDetails(pricing),
    pricing_unit: "per_token",
    has_complex_pricing: Boolean(pricing?.tiers?.length),
    cache_pricing: pricing ? cachePrices(pricing) : null,
    lifecycle: {
      stage: lifecycle.stage,
      replacement_model: lifecycle.replacement ?? null,
      sunset_at: midnight(lifecycle.retiresOn),
      retired_at: lifecycle.stage === "retired" ? midnight(lifecycle.retiresOn) : null,
    },
  };
}

function ownerOf({ traits }: ServedModel): string {
  return traits.vendor ?? "unknown";
}

function categoryOf({ kind }: ServedModel): string {
  return kind === "embedding" ? "embedding" : "chat";
}

function tagsOf({ kind, traits, pricing }: ServedModel): string[] {
  if (kind === "embedding") return [];
  const tags = {
    "json-mode": true,
    "prompt-cache": pricing?.cache_read !== undefined && pricing.cache_read < pricing.input,
    reasoning: traits.reasoning !== undefined,
    "tool-use": !traits.quirks.noTools,
    vision: traits.media.includes("image"),
  };
  return Object.entries(tags).flatMap(([tag, applies]) => (applies ? tag : []));
}

function pricingDetails(pricing: Pricing | undefined) {
  return {
    ...(pricing ? tokenPrices(pricing) : { input_per_1m: null, output_per_1m: null }),
    per_request: null,
    is_lock_price: false,
    currency: "USD",
    tiers: (pricing?.tiers ?? []).map((tier) => ({
      above_input_tokens: tier.above_input_tokens,
      ...tokenPrices(withCachePrices(tier, pricing)),
    })),
    service_tiers: pricing?.service_tiers ?? {},
    web_search_per_1k: pricing?.web_search_per_1k === undefined ? null : decimal(pricing.web_search_per_1k),
  };
}

function tokenPrices(prices: TokenPrices) {
  return { input_per_1m: decimal(prices.input), output_per_1m: decimal(prices.output), ...cachePrices(prices) };
}

function cachePrices(prices: TokenPrices) {
  const { cache_read, cache_write_5m, cache_write_1h } = withCachePrices(prices);
  return {
    cache_read_per_1m: decimal(cache_read),
    cache_write_5m_per_1m: decimal(cache_write_5m),
    cache_write_1h_per_1m: decimal(cache_write_1h),
  };
}

function decimal(usd: number): string {
  return formatUsd(parseUsd(usd));
}
