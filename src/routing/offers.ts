import { catalogModels } from "../catalog/catalog.ts";
import type { Format } from "../conversation/format.ts";
import type { ListedModel, Provider } from "../providers/provider.ts";
import type { ProviderType } from "../settings/schema.ts";

/** A model at one provider. */
export interface Offer {
  provider: Provider;
  upstreamModel: string;
  listed?: ListedModel;
  weight?: number;
  priority?: number;
}

const VENDORS_BY_TYPE: Record<ProviderType, readonly string[]> = {
  openai: ["openai"],
  azure: ["openai"],
  anthropic: ["anthropic"],
  bedrock: ["anthropic"],
  gemini: ["google"],
  vertex: ["google", "anthropic"],
  "openai-compatible": [],
  demo: [],
};

/** Vertex serves each model in its maker's format alone. */
export function vertexFormat(vendor: string | undefined): Format {
  return vendor === "anthropic" ? "messages" : "gemini";
}

/** Whether the provider is the vendor's own API, or a cloud that carries the vendor's models. */
export function carries(provider: Provider, vendor: string | undefined): boolean {
  const { dialect } = provider.settings;
  if (provider.type === "vertex" && !provider.formats.includes(vertexFormat(vendor))) return false;
  return vendor !== undefined && (dialect ? dialect === vendor : VENDORS_BY_TYPE[provider.type].includes(vendor));
}

/** What a provider serves when the settings name no models, by the id under which it is served. */
export function offersOf(provider: Provider, listing: readonly ListedModel[] = []): Map<string, Offer> {
  const offers = new Map<string, Offer>();
  for (const model of catalogModels()) {
    if (carries(provider, model.vendor)) offers.set(model.id, { provider, upstreamModel: model.id });
  }
  const models = provider.type === "demo" ? [{ id: "demo" }] : listing;
  for (const listed of models) offers.set(listed.id, { provider, upstreamModel: listed.id, listed });
  return offers;
}
