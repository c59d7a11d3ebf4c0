// Rewrites src/catalog/prices.generated.json for the models that src/catalog/families lists.
// The data comes from @earendil-works/pi-ai and @pydantic/genai-prices, both under the MIT licence.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { PublishedFacts } from "../src/catalog/catalog.ts";
import { VENDORS } from "../src/catalog/families/index.ts";
import type { Pricing, TokenPrices } from "../src/catalog/pricing.ts";
import { withoutDate } from "../src/catalog/spelling.ts";

interface PiCost {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

interface PiModel {
  id: string;
  type: string;
  name: string;
  contextWindow: number;
  maxTokens: number;
  cost: PiCost & { tiers?: (PiCost & { inputTokensAbove: number })[] };
}

type GenaiPrice = number | { base: number; tiers: { start: number; price: number }[] };
type GenaiPrices = Record<string, GenaiPrice | undefined>;

interface GenaiPeriod {
  constraint?: { start_date?: string };
  prices: GenaiPrices;
}

interface GenaiModel {
  id: string;
  context_window?: number;
  prices: GenaiPrices | GenaiPeriod[];
  price_variants?: (GenaiPeriod & { when: { service_tier?: string } })[];
}

/** For a model that is newer than genai-prices, the only source of these: what the vendor's other models charge. */
const USUAL_EXTRAS: Record<string, Partial<Pricing>> = {
  openai: { service_tiers: { flex: 0.5, priority: 2, fast: 2 }, web_search_per_1k: 10 },
  anthropic: { web_search_per_1k: 10 },
  google: { web_search_per_1k: 14 },
};

const today = new Date().toISOString().slice(0, 10);
const folder = mkdtempSync(join(tmpdir(), "dragoman-catalog-"));
try {
  await refresh(unpack("@earendil-works/pi-ai"), unpack("@pydantic/genai-prices"));
} finally {
  rmSync(folder, { recursive: true, force: true });
}

function unpack(name: string): { path: string; release: string } {
  const path = join(folder, name);
  mkdirSync(path, { recursive: true });
  const archive = execFileSync("npm", ["pack", "--silent", `${name}@latest`], { cwd: path, encoding: "utf8" }).trim();
  execFileSync("tar", ["xzf", archive, "--strip-components=1"], { cwd: path });
  return { path, release: `${name}@${JSON.parse(readFileSync(join(path, "package.json"), "utf8")).version}` };
}

async function refresh(pi: ReturnType<typeof unpack>, genai: ReturnType<typeof unpack>): Promise<void> {
  const { findProvider } = await import(pathToFileURL(join(genai.path, "dist/index.js")).href);
  const lines = VENDORS.flatMap(({ vendor, families }) => {
    const ids = families.flatMap((family) => family.ids);
    const fromPi = piModels(pi.path, vendor);
    const fromGenai: GenaiModel[] = findProvider({ providerId: vendor }).models;
    const unlisted = fromPi.map(({ id }) => id).filter((id) => !ids.includes(withoutDate(id)));
    if (unlisted.length > 0) console.log(`In no family of ${vendor}: ${unlisted.join(", ")}`);
    return ids.map((id) => {
      const named = (model: { id: string }) => model.id === id;
      const facts = combine(vendor, fromPi.find(named), fromGenai.find(named));
      if (!facts.pricing) console.log(`No price for ${id}`);
      return `${JSON.stringify(id)}:${JSON.stringify(facts)}`;
    });
  });
  const head = `"updatedOn":"${today}","sources":${JSON.stringify([pi.release, genai.release])}`;
  const target = new URL("../src/catalog/prices.generated.json", import.meta.url);
  writeFileSync(target, `{${head},"models":{\n${lines.join(",\n")}\n}}\n`);
  console.log(`Wrote ${lines.length} models from ${pi.release} and ${genai.release}.`);
}

function piModels(path: string, provider: string): PiModel[] {
  const file = join(path, "dist/providers/data", `${provider}.json`);
  const byApi: Record<string, Record<string, PiModel>> = JSON.parse(readFileSync(file, "utf8"));
  return Object.values(byApi)
    .flatMap((models) => Object.values(models))
    .filter((model) => model.type === "chat");
}

/** pi-ai wins where both know a model, because it is released more often. */
function combine(vendor: string, pi: PiModel | undefined, genai: GenaiModel | undefined): PublishedFacts {
  const tokens = pi ? piPricing(vendor, pi) : genai && genaiPricing(pricesToday(genai));
  return {
    name: pi?.name.replace(" (latest)", ""),
    contextWindow: pi?.contextWindow ?? genai?.context_window,
    maxOutputTokens: pi?.maxTokens,
    pricing: tokens && { ...tokens, ...(genai ? genaiExtras(genai) : USUAL_EXTRAS[vendor]) },
  };
}

function piPricing(vendor: string, { cost }: PiModel): Pricing {
  const prices = ({ input, output, cacheRead, cacheWrite }: PiCost): TokenPrices => ({
    input,
    output,
    cache_read: cacheRead || undefined,
    cache_write_5m: cacheWrite || undefined,
    cache_write_1h: vendor === "anthropic" ? input * 2 : undefined,
  });
  return {
    ...prices(cost),
    tiers: cost.tiers?.map((tier) => ({ above_input_tokens: tier.inputTokensAbove, ...prices(tier) })),
  };
}

function genaiPricing(all: GenaiPrices): Pricing {
  const prices = (above: number): TokenPrices => ({
    input: priceAbove(all.input_mtok, above) ?? 0,
    output: priceAbove(all.output_mtok, above) ?? 0,
    cache_read: priceAbove(all.cache_read_mtok, above),
    cache_write_5m: priceAbove(all.cache_write_mtok, above),
    cache_write_1h: priceAbove(all.cache_write_1h_mtok, above),
  });
  const steps = typeof all.input_mtok === "object" ? all.input_mtok.tiers : undefined;
  return { ...prices(0), tiers: steps?.map(({ start }) => ({ above_input_tokens: start, ...prices(start) })) };
}

function genaiExtras(model: GenaiModel): Partial<Pricing> {
  const standard = pricesToday(model);
  const input = priceAbove(standard.input_mtok, 0);
  const multipliers = (model.price_variants ?? []).filter(hasBegun).flatMap(({ when, prices }) => {
    const price = priceAbove(prices.input_mtok, 0);
    return when.service_tier && price && input ? [[when.service_tier, Number((price / input).toFixed(4))]] : [];
  });
  return {
    service_tiers: multipliers.length > 0 ? Object.fromEntries(multipliers) : undefined,
    web_search_per_1k: priceAbove(standard.web_searches_kcount, 0),
  };
}

/** The last period that has begun. Where prices follow the time of day, that is the peak. */
function pricesToday({ prices }: GenaiModel): GenaiPrices {
  return Array.isArray(prices) ? (prices.findLast(hasBegun)?.prices ?? {}) : prices;
}

function hasBegun({ constraint }: GenaiPeriod): boolean {
  return (constraint?.start_date ?? today) <= today;
}

function priceAbove(price: GenaiPrice | undefined, tokens: number): number | undefined {
  return typeof price === "object"
    ? (price.tiers.findLast(({ start }) => start <= tokens)?.price ?? price.base)
    : price;
}
