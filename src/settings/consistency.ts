// What the schema cannot see: settings that are each valid, but do not fit together.
import { catalogModels, findModel } from "../catalog/catalog.ts";
import { advice, type Problem } from "./problems.ts";
import type { ModelSettings, ProviderSettings, ProviderType, Settings } from "./schema.ts";

const OWN_KEYS: Partial<Record<ProviderType, (keyof ProviderSettings)[]>> = {
  azure: ["api_version"],
  bedrock: ["region", "profile", "access_key_id", "secret_access_key", "session_token"],
  vertex: ["project", "location", "credentials_file"],
};

export function inconsistencies(settings: Settings): Problem[] {
  const within = (path: string[], problems: Iterable<Problem>) =>
    Array.from(problems, (problem) => ({ ...problem, path: [...path, ...problem.path] }));
  const models = Object.entries(settings.models ?? {});
  const owners = new Map(models.map(([id]) => [id, id]));
  return [
    ...Object.entries(settings.providers).flatMap(([name, entry]) => within(["providers", name], inProvider(entry))),
    ...models.flatMap(([id, entry]) => within(["models", id], claimAliases(id, entry, owners))),
    ...models.flatMap(([id, entry]) => within(["models", id], inModel(id, entry, settings, owners))),
  ];
}

function* inProvider(provider: ProviderSettings): Iterable<Problem> {
  const { type } = provider;
  if (!provider.base_url && (type === "openai-compatible" || type === "azure")) {
    yield { path: ["base_url"], cause: `is required for a provider of type ${type}` };
  }
  const cause = provider.base_url && baseUrlProblem(new URL(provider.base_url), type);
  if (cause) yield { path: ["base_url"], cause };
  if (!provider.base_url && provider.api_key.length === 0 && ["openai", "anthropic", "gemini"].includes(type)) {
    yield { path: ["api_key"], cause: `is required for a provider of type ${type}` };
  }
  if (!provider.access_key_id !== !provider.secret_access_key) {
    yield { path: [], cause: "needs both access_key_id and secret_access_key, or neither" };
  }
  for (const [owner, keys] of Object.entries(OWN_KEYS)) {
    for (const key of owner === type ? [] : keys) {
      if (provider[key] !== undefined) yield { path: [key], cause: `applies only to a provider of type ${owner}` };
    }
  }
}

/** Only the origin and the path are used, so anything else would be lost. */
function baseUrlProblem({ username, password, pathname, search, hash }: URL, type: ProviderType): string | undefined {
  if (username || password) {
    return "cannot hold a user or password. Use api_key, or send them under headers, as `authorization: Basic <base64>`.";
  }
  // Azure's portal shows the address of one operation.
  if (type === "azure" && (search || /\/openai\/(?:deployments|responses)(?:\/|$)/.test(pathname))) {
    return "must end before /openai and have no query. Put api-version in api_version, and the deployment in a channel's model.";
  }
  return search || hash
    ? "cannot have a ? or # part. Put a key in api_key, and other values under headers."
    : undefined;
}

function* claimAliases(id: string, model: ModelSettings, owners: Map<string, string>): Iterable<Problem> {
  for (const [index, alias] of model.aliases.entries()) {
    const owner = owners.get(alias);
    if (owner === undefined) owners.set(alias, id);
    else yield { path: ["aliases", index], cause: `${alias} already names the model ${owner}` };
  }
}

function* inModel(
  id: string,
  model: ModelSettings,
  settings: Settings,
  owners: Map<string, string>,
): Iterable<Problem> {
  for (const [index, { provider }] of model.channels.entries()) {
    if (Object.hasOwn(settings.providers, provider)) continue;
    const cause = `no provider is named ${provider}. ${advice(provider, Object.keys(settings.providers))}`;
    yield { path: ["channels", index, "provider"], cause };
  }
  for (const [index, name] of model.fallbacks.entries()) {
    const path = ["fallbacks", index];
    if (owners.get(name) === id) yield { path, cause: "a model cannot be its own fallback" };
    if (!owners.has(name)) yield { path, cause: `${name} is not under models. ${advice(name, [...owners.keys()])}` };
  }
  if (model.like && !findModel(model.like)) {
    const ids = catalogModels().map((known) => known.id);
    yield { path: ["like"], cause: `${model.like} is not in the catalog. ${advice(model.like, ids)}` };
  }
  const thresholds = model.pricing?.tiers?.map((tier) => tier.above_input_tokens) ?? [];
  if (new Set(thresholds).size < thresholds.length) {
    yield { path: ["pricing", "tiers"], cause: "two tiers have the same above_input_tokens" };
  }
}
