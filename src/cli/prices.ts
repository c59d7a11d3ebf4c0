// Which prices `cost` uses for each model: those stated, else the settings file's, else the catalog's.
import { existsSync } from "node:fs";
import { findModel } from "../catalog/catalog.ts";
import type { Pricing } from "../catalog/pricing.ts";
import { CostTally, pricingOf, repriced } from "../toolkit/cost.ts";

export interface PriceOptions {
  model?: string[];
  inputPrice?: number;
  outputPrice?: number;
  cacheReadPrice?: number;
  config?: string;
}

export interface Priced {
  model: string;
  prices: "stated" | "settings" | "catalog";
  tally: CostTally;
}

export async function pricesFor(options: PriceOptions): Promise<Priced[]> {
  const { model: models, inputPrice: input, outputPrice, cacheReadPrice } = options;
  if (input !== undefined) {
    const stated = { input, output: outputPrice ?? 0, cache_read: cacheReadPrice };
    return (models ?? ["(any)"]).map((model) => {
      const tally = new CostTally(repriced(stated, findModel(model)?.pricing));
      return { model, prices: "stated", tally };
    });
  }
  if (outputPrice !== undefined || cacheReadPrice !== undefined)
    throw new Error("Stated prices need --input-price too.");
  if (!models) throw new Error("Name a model with --model, or state a price with --input-price.");
  const configured = await configuredPrices(models, options.config);
  return models.map((model) => {
    const pricing = configured.get(model) ?? pricingOf(model);
    return {
      model,
      prices: pricing === findModel(model)?.pricing ? "catalog" : "settings",
      tally: new CostTally(pricing),
    };
  });
}

/** The prices that the gateway would charge, by name. No provider is asked anything. */
async function configuredPrices(names: string[], file: string | undefined): Promise<Map<string, Pricing | undefined>> {
  // The loader refuses the second spelling, which must not pass for having no settings.
  if (file === undefined && !["dragoman.yaml", "dragoman.yml"].some(existsSync)) return new Map();
  const [{ loadSettings }, { createProviders }, { Router }] = await Promise.all([
    import("../settings/load.ts"),
    import("../providers/index.ts"),
    import("../routing/router.ts"),
  ]);
  // Pricing needs no credentials and no database, so the variables that hold them may be unset.
  const env = new Proxy(process.env, {
    get: (known, name: string) =>
      known[name] ?? (/KEY|SECRET|TOKEN|DATABASE/.test(name) ? "not-needed-for-pricing" : undefined),
  });
  const settings = loadSettings({ file, env, cwd: process.cwd() });
  const router = new Router(settings, createProviders(settings, {}));
  return new Map(names.map((name) => [name, router.find(name)?.model.pricing]));
}
