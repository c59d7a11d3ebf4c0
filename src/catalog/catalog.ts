import type { Format } from "../conversation/format.ts";
import { EFFORTS } from "../conversation/request.ts";
import type { Family, Lifecycle, VendorModels } from "./families/family.ts";
import { VENDORS } from "./families/index.ts";
import type { ModelTraits } from "./model.ts";
import generated from "./prices.generated.json" with { type: "json" };
import type { Pricing } from "./pricing.ts";
import { lineageOf, plainName, withoutDate } from "./spelling.ts";

/** What `npm run catalog:refresh` records about a model. */
export interface PublishedFacts {
  name?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  /** Absent where no source publishes a price. */
  pricing?: Pricing;
}

export interface CatalogModel extends ModelTraits, PublishedFacts {
  id: string;
  name: string;
  vendor: string;
  aliases: readonly string[];
  kind: "chat" | "embedding";
  lifecycle: Lifecycle;
}

export const LONGEST_MODEL_NAME = 512;
export const PRICES_UPDATED_ON = generated.updatedOn;

const published: Record<string, PublishedFacts> = generated.models;
const models = VENDORS.flatMap((vendor) =>
  vendor.families.flatMap((family) => family.ids.map((id) => catalogModel(id, family, vendor))),
);
const byName = new Map(models.flatMap((model) => [model.id, ...model.aliases].map((name) => [plainName(name), model])));

/** Every model, vendor by vendor and newest first. */
export function catalogModels(): readonly CatalogModel[] {
  return models;
}

/** Also knows dated ids, prefixes such as `models/` and `anthropic/`, and Bedrock's and Vertex's spellings. */
export function findModel(id: string): CatalogModel | undefined {
  if (id.length > LONGEST_MODEL_NAME) return undefined;
  const name = plainName(id);
  return byName.get(name) ?? byName.get(withoutDate(name));
}

/** The traits of any model: its own, else its nearest relative's, else whatever its format allows. */
export function traitsOf(id: string, nativeFormat: Format): ModelTraits {
  const model = findModel(id) ?? nearestRelative(id);
  if (!model) return PERMISSIVE[nativeFormat];
  const { vendor, contextWindow, maxOutputTokens, media, reasoning, quirks } = model;
  return { vendor, contextWindow, maxOutputTokens, media, reasoning, quirks };
}

function catalogModel(
  id: string,
  { ids: _, ...family }: Family,
  { vendor, aliases, lifecycles }: VendorModels,
): CatalogModel {
  return {
    id,
    name: id,
    vendor,
    kind: "chat",
    aliases: aliases?.[id] ?? [],
    lifecycle: lifecycles?.[id] ?? { stage: id.includes("preview") ? "preview" : "active" },
    ...published[id],
    ...family,
  };
}

/** The newest model that is not newer than this one: of the same line if there is one, else of the same brand. */
function nearestRelative(id: string): CatalogModel | undefined {
  const wanted = id.length > LONGEST_MODEL_NAME ? undefined : lineageOf(id);
  if (!wanted) return undefined;
  const relatives = models
    .flatMap((model) => {
      const lineage = lineageOf(model.id);
      return lineage?.brand === wanted.brand && lineage.version <= wanted.version ? { model, ...lineage } : [];
    })
    .sort((a, b) => b.version - a.version);
  return (relatives.find(({ line }) => line === wanted.line) ?? relatives[0])?.model;
}

const anyReasoning = { efforts: EFFORTS, adaptive: true, canStop: true, byDefault: false };
const anyModel: ModelTraits = { media: ["image", "document"], reasoning: anyReasoning, quirks: {} };

const PERMISSIVE: Record<Format, ModelTraits> = {
  chat: anyModel,
  responses: anyModel,
  messages: {
    ...anyModel,
    reasoning: { ...anyReasoning, efforts: EFFORTS.slice(1), budget: { min: 1024, max: 128_000 } },
  },
  gemini: {
    ...anyModel,
    media: ["image", "document", "audio", "video"],
    reasoning: { ...anyReasoning, efforts: EFFORTS.slice(0, 4), budget: { min: 1, max: 32_768 } },
  },
};
