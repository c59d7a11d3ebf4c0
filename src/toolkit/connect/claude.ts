import type { Connection } from "./connection.ts";
import { keyExport, shellExports } from "./syntax.ts";

/** What Claude Code asks of a model that it does not know. */
const USUAL_OUTPUT_TOKENS = 32_000;

export function claudeSettings(connection: Connection): string[] {
  const { url, key, model, contextWindow, maxInputTokens, maxOutputTokens } = connection;
  return [
    "# Run in the shell that starts claude:",
    ...keyExport("ANTHROPIC_AUTH_TOKEN", key),
    ...shellExports({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_MODEL: model,
      // Background work and subagents name a class of model, which would otherwise mean one of Anthropic's.
      ANTHROPIC_DEFAULT_HAIKU_MODEL: model,
      ANTHROPIC_DEFAULT_SONNET_MODEL: model,
      ANTHROPIC_DEFAULT_OPUS_MODEL: model,
      ANTHROPIC_DEFAULT_FABLE_MODEL: model,
      CLAUDE_CODE_SUBAGENT_MODEL: model,
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: contextWindow,
      CLAUDE_CODE_AUTO_COMPACT_WINDOW: maxInputTokens,
      // Some servers refuse a prompt that does not fit in the window together with the output limit.
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: contextWindow
        ? Math.min(maxOutputTokens ?? USUAL_OUTPUT_TOKENS, Math.floor(contextWindow / 2))
        : maxOutputTokens,
      CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY: 1,
    }),
  ];
}
