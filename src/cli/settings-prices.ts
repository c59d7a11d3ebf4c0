// Reads only what decides a price from the settings file, so that the variables in the rest of it may be unset.
import { existsSync, readFileSync } from "node:fs";
import type { Pricing } from "../catalog/pricing.ts";
import { isObject, type JsonObject } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";
import { createProviders } from "../providers/index.ts";
import { THINK_SUFFIX } from "../routing/directory.ts";
import { Router } from "../routing/router.ts";
import { SettingsDocument } from "../settings/document.ts";
import { parseSettings, SettingsError } from "../settings/load.ts";
import { type Settings, settingsSchema } from "../settings/schema.ts";
import { settingsOf } from "./installation.ts";

/** An unset variable reads as its name between private-use characters. */
const UNSET = /\uE002(\w+)\uE002/;
const env = new Proxy(process.env, {
  get: (known, name: string) => known[name] || (/^\w+$/.test(name) ? `\uE002${name}\uE002` : undefined),
});

const NOT_ABOUT_PRICE = ["fallbacks", "formats", "auto_cache", "context_window", "max_output_tokens", "weight"];
/** A file with no providers has those whose keys are in the gateway's environment. */
const IMPLIED_PROVIDERS = { openai: { type: "openai" }, anthropic: { type: "anthropic" }, gemini: { type: "gemini" } };

/** What the gateway would charge for each name. No provider is asked anything. */
export function settingsPrices(names: string[], config: string | undefined): Map<string, Pricing | undefined> {
  const file = config ?? "dragoman.yaml";
  const settings = existsSync(file) ? readForPricing(file, names) : settingsOf({ config });
  const router = new Router(settings, createProviders(settings, {}));
  return new Map(names.map((name) => [name, router.find(name)?.model.pricing]));
}

function readForPricing(file: string, names: string[]): Settings {
  const { value } = new SettingsDocument(file, new TextDecoder().decode(readFileSync(file)), env);
  const needed = isObject(value) ? neededOf(value, names) : value;
  const variable = unsetIn(needed);
  if (variable) throw new SettingsError(`${file}: the price depends on the environment variable ${variable}. Set it.`);
  try {
    return parseSettings(needed);
  } catch (error) {
    throw new SettingsError(`${file}: ${(error as Error).message}`);
  }
}

/** Unknown keys stay, to be refused: one may be a misspelt `models` or `pricing`. */
function neededOf(settings: JsonObject, names: string[]): JsonObject {
  const { providers = IMPLIED_PROVIDERS, models } = settings;
  return {
    ...mapped(settings, (value, key) => (key in settingsSchema.shape ? undefined : value)),
    // With an address, a provider of any type is valid without a key.
    providers: mapped(asObject(providers), (entry) => ({
      type: asObject(entry).type,
      base_url: "http://unused.invalid",
    })),
    models: isObject(models) ? mapped(models, (entry, id) => neededOfModel(entry, id, names)) : models,
  };
}

function neededOfModel(entry: unknown, id: string, names: string[]): unknown {
  const needed = aboutPrice(entry);
  const known = [id, asObject(entry).aliases].flat();
  const isAsked = names.some((name) => known.some((each) => name === each || name === each + THINK_SUFFIX));
  return isAsked || unsetIn(known) || !unsetIn(needed) ? needed : undefined;
}

function aboutPrice(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(aboutPrice);
  if (!isObject(value)) return value;
  return mapped(value, (member, key) => (NOT_ABOUT_PRICE.includes(key) ? undefined : aboutPrice(member)));
}

function unsetIn(value: unknown): string | undefined {
  return UNSET.exec(JSON.stringify(value))?.[1];
}

/** Members that become undefined are left out. */
function mapped(object: JsonObject, change: (value: unknown, key: string) => unknown): JsonObject {
  const entries = Object.entries(object).map(([key, value]) => [key, change(value, key)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
