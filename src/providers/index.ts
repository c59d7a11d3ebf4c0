import type { ProviderType, Settings } from "../settings/schema.ts";
import { HttpProvider } from "./http-provider.ts";
import type { PlatformFactory } from "./platform.ts";
import { anthropic, gemini, openai, openaiCompatible } from "./platforms/vendors.ts";
import type { Environment, Provider } from "./provider.ts";

const PLATFORMS: Partial<Record<ProviderType, PlatformFactory>> = {
  openai,
  "openai-compatible": openaiCompatible,
  anthropic,
  gemini,
};

/** Connects to nothing and loads no credential library: both wait for a provider's first call. */
export function createProviders(settings: Pick<Settings, "providers">, env: Environment): Map<string, Provider> {
  const providers = new Map<string, Provider>();
  for (const [name, entry] of Object.entries(settings.providers)) {
    const platform = PLATFORMS[entry.type];
    if (!platform) throw new Error(`Providers of type ${entry.type} are not available.`);
    providers.set(name, new HttpProvider(name, entry, platform(entry, env), env));
  }
  return providers;
}
