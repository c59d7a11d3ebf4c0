import type { Settings } from "../../settings/schema.ts";
import { claudeSettings } from "./claude.ts";
import { codexSettings } from "./codex.ts";
import { type Connection, KEY_VARIABLE } from "./connection.ts";
import { askGateway, describeOffline, inputLimit } from "./describe-model.ts";
import { geminiSettings } from "./gemini.ts";

export const AGENTS = { codex: codexSettings, claude: claudeSettings, gemini: geminiSettings };

export type Agent = keyof typeof AGENTS;

/** An agent's settings, and what its user should know about them. `localSettings` is read only if no gateway answers. */
export async function connect(agent: Agent, wanted: Connection, localSettings: () => Settings) {
  const live = await askGateway(wanted);
  const model = live ?? describeOffline(wanted.model, localSettings());
  if (model.isEmbedding) throw new Error(`"${wanted.model}" makes embeddings. An agent needs a chat model.`);
  const notes = [
    wanted.key === undefined && `No key was given, so set ${KEY_VARIABLE} before you use these settings.`,
    !live && `${wanted.url} did not describe the model, so its limits come from the settings file and the catalog.`,
    !model.contextWindow &&
      "The model's context window is not known, so the agent may compact too late. Set its context_window in the gateway's settings.",
  ];
  const lines = AGENTS[agent]({ ...wanted, ...model, maxInputTokens: inputLimit(model) });
  return { text: lines.join("\n"), notes: notes.filter((note) => note !== false) };
}
