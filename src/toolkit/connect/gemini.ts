import type { Connection } from "./connection.ts";
import { keyExport, shellExports } from "./syntax.ts";

/** Gemini CLI takes any model's window to be this, and has no setting for it. */
const ASSUMED_WINDOW = 1_048_576;
/** Its own share, which is low because it compresses only between prompts. */
const COMPRESS_AT = 0.5;

/** Its side calls and subagents ask for Google's models by name. `core` is every call that no subagent makes. */
const SCOPES = ["core", "codebase_investigator", "cli_help"];

export function geminiSettings({ url, key, model, maxInputTokens }: Connection): string[] {
  if (model.includes("$")) {
    throw new Error("Gemini CLI reads a $ in its settings as a variable. Give the model an alias without one.");
  }
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    model: { name: model, compressionThreshold: maxInputTokens && threshold(maxInputTokens) },
    modelConfigs: {
      customOverrides: SCOPES.map((overrideScope) => ({ match: { overrideScope }, modelConfig: { model } })),
    },
  };
  return [
    "# Run in the shell that starts gemini:",
    ...keyExport("GEMINI_API_KEY", key),
    ...shellExports({ GOOGLE_GEMINI_BASE_URL: url }),
    "",
    "# Save as ~/.gemini/settings.json, or merge into it:",
    JSON.stringify(settings, undefined, 2),
  ];
}

function threshold(maxInputTokens: number): number {
  return Number((COMPRESS_AT * Math.min(1, maxInputTokens / ASSUMED_WINDOW)).toPrecision(3));
}
