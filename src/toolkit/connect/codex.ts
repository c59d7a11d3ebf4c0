import { type Connection, KEY_VARIABLE } from "./connection.ts";
import { tomlPairs } from "./syntax.ts";

/** Leaves room for one more step, and for the request that writes the summary. */
const COMPACT_AT = 0.85;

/** Codex ships with a prompt and tools tuned to each of these, and a gateway's catalog would replace them. */
const KNOWN_TO_CODEX = /^gpt-(?:5\.5|5\.6-|6)/;

export function codexSettings({ url, key, model, contextWindow, maxInputTokens }: Connection): string[] {
  return [
    "# Save as ~/.codex/config.toml, or merge into it:",
    ...tomlPairs({
      model,
      model_provider: "dragoman",
      model_context_window: contextWindow,
      model_auto_compact_token_limit: maxInputTokens && Math.floor(maxInputTokens * COMPACT_AT),
    }),
    "",
    "[model_providers.dragoman]",
    ...tomlPairs({
      name: "Dragoman",
      base_url: `${url}/v1`,
      model_catalog_url: KNOWN_TO_CODEX.test(model) ? undefined : `${url}/v1/models`,
      supports_websockets: true,
      ...(key === undefined ? { env_key: KEY_VARIABLE } : { experimental_bearer_token: key }),
    }),
  ];
}
