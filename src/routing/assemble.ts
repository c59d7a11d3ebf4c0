// Joins what the settings, the catalog and a provider's own list say about one model.
import { createHash } from "node:crypto";
import { type CatalogModel, findModel, traitsOf } from "../catalog/catalog.ts";
import type { ModelTraits } from "../catalog/model.ts";
import { type Pricing, withCachePrices } from "../catalog/pricing.ts";
import { FORMATS, type Format } from "../conversation/format.ts";
import type { ModelSettings } from "../settings/schema.ts";
import { carries, type Offer, vertexFormat } from "./offers.ts";
import type { Channel, ServedModel } from "./served-model.ts";

type Entry = Partial<ModelSettings>;

const FREE: Pricing = { input: 0, output: 0 };
const ANTHROPIC_MULTIPLES: Pricing = { input: 1, output: 5, cache_read: 0.1, cache_write_5m: 1.25, cache_write_1h: 2 };

/** Its fallbacks are left for the caller to add, once every model exists. */
export function assembleModel(id: string, offers: readonly Offer[], entry: Entry = {}): ServedModel {
  const ranked = rank(offers);
  const first = ranked[0]?.offer;
  if (!first) throw new Error(`The model ${id} has no channel.`);
  const known = findModel(first.upstreamModel) ?? findModel(id);
  const like = findModel(entry.like ?? "") ?? known;
  const { traits } = reach(id, first, entry);
  const isDemo = first.provider.type === "demo";
  const model: ServedModel = {
    id,
    name: known && known === findModel(id) ? known.name : id,
    aliases: entry.aliases ?? [],
    kind: like?.kind ?? "unknown",
    lifecycle: known?.lifecycle ?? { stage: "active" },
    traits,
    pricing: entry.pricing
      ? completePricing(entry.pricing, like, first)
      : (known?.pricing ?? (isDemo ? FREE : undefined)),
    formats: entry.formats ?? FORMATS,
    autoCache: entry.auto_cache ?? true,
    channels: [],
    fallbacks: [],
  };
  model.channels.push(...ranked.flatMap(({ offer, rank }) => channelsOf(model, offer, rank, entry)));
  return model;
}

/** By priority, then in the order written. Weighted offers of one priority all take the rank of the first of them. */
function rank(offers: readonly Offer[]): { offer: Offer; rank: number }[] {
  const priorityOf = (offer: Offer) => offer.priority ?? Number.MAX_SAFE_INTEGER;
  const ordered = offers.toSorted((a, b) => priorityOf(a) - priorityOf(b));
  const firstWeighted = (priority?: number) =>
    ordered.findIndex((other) => other.weight && other.priority === priority);
  return ordered
    .map((offer, place) => ({ offer, rank: offer.weight ? firstWeighted(offer.priority) : place }))
    .sort((a, b) => a.rank - b.rank);
}

function channelsOf(model: ServedModel, offer: Offer, rank: number, entry: Entry): Channel[] {
  const { provider, upstreamModel } = offer;
  const { traits, formats } = reach(model.id, offer, entry);
  const weight = (offer.weight ?? 1) / provider.credentials;
  return Array.from({ length: provider.credentials }, (_, credential) => {
    const account = `${provider.name}/${credential}`;
    const id = `${account}/${upstreamModel}`;
    const seed = createHash("sha256").update(id).digest().readInt32BE();
    return { id, account, provider, credential, upstreamModel, traits, formats, model, rank, weight, seed };
  });
}

function reach(id: string, offer: Offer, entry: Entry): { traits: ModelTraits; formats: readonly Format[] } {
  const { provider, listed } = offer;
  const spoken = narrow(listed?.formats ?? provider.formats, (format) => provider.settings.formats?.includes(format));
  const native = provider.type === "vertex" ? "gemini" : (spoken[0] ?? "chat");
  const own = traitsOf(entry.like ?? offer.upstreamModel, native);
  // A deployment's name says nothing about its model, but the id under which it is served may.
  const named = own.vendor ? own : traitsOf(id, native);
  const base = carries(provider, named.vendor) ? named : own;
  const traits = {
    ...base,
    contextWindow: entry.context_window ?? listed?.contextWindow ?? base.contextWindow,
    maxOutputTokens: entry.max_output_tokens ?? listed?.maxOutputTokens ?? base.maxOutputTokens,
  };
  return { traits, formats: narrow(spoken, (format) => servesIn(format, offer, traits)) };
}

function servesIn(format: Format, { provider }: Offer, { vendor, quirks }: ModelTraits): boolean {
  if (provider.type === "vertex") return format === vertexFormat(vendor);
  return format === "chat" ? !quirks.noChat : !quirks.chatWebSearch;
}

/** Keeps the formats that pass the test, or all of them if none does. */
function narrow(formats: readonly Format[], test: (format: Format) => unknown): readonly Format[] {
  const kept = formats.filter(test);
  return kept.length > 0 ? kept : formats;
}

function completePricing(stated: Pricing, like: CatalogModel | undefined, { provider }: Offer): Pricing {
  const usual =
    like?.pricing ?? (provider.type === "anthropic" || provider.type === "bedrock" ? ANTHROPIC_MULTIPLES : undefined);
  return {
    service_tiers: usual?.service_tiers,
    web_search_per_1k: usual?.web_search_per_1k,
    ...stated,
    ...withCachePrices(stated, usual),
  };
}
