import type { ProviderType, Settings } from "../settings/schema.ts";
import { HttpProvider } from "./http-provider.ts";
import type { PlatformFactory } from "./platform.ts";
import { azure } from "./platforms/azure.ts";
import { bedrock } from "./platforms/bedrock.ts";
import { demo } from "./platforms/demo.ts";
import { anthropic, gemini, openai, openaiCompatible } from "./platforms/vendors.ts";
import { vertex } from "./platforms/vertex.ts";
import type { Environment, Provider } from "./provider.ts";

const PLATFORMS: Record<ProviderType, PlatformFactory> = {
  openai,
  "openai-compatible": openaiCompatible,
  anthropic,
  gemini,
  azure,
  bedrock,
  vertex,
  demo,
};

/** Connects to nothing and loads no credential library: both wait for a provider's first call. */
export function createProviders(settings: Pick<Settings, "providers">, env: Environment): Map<string, Provider> {
  const providers = new Map<string, Provider>();
  for (const [name, entry] of Object.entries(settings.providers)) {
    providers.set(name, new HttpProvider(name, entry, PLATFORMS[entry.type](entry, env), env));
  }
  return providers;
}
