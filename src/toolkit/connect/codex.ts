import { type Connection, KEY_VARIABLE } from "./connection.ts";
import { tomlPairs } from "./syntax.ts";

/** Leaves room for one more step, and for the request that writes the summary. */
const COMPACT_AT = 0.85;

export function codexSettings({ url, key, model, contextWindow }: Connection): string[] {
  return [
    "# Save as ~/.codex/config.toml, or merge into it:",
    ...tomlPairs({
      model,
      model_provider: "dragoman",
      model_context_window: contextWindow,
      model_auto_compact_token_limit: contextWindow && Math.floor(contextWindow * COMPACT_AT),
    }),
    "",
    "[model_providers.dragoman]",
    ...tomlPairs({
      name: "Dragoman",
      base_url: `${url}/v1`,
      model_catalog_url: `${url}/v1/models`,
      supports_websockets: true,
      ...(key === undefined ? { env_key: KEY_VARIABLE } : { experimental_bearer_token: key }),
    }),
  ];
}
