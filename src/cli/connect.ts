import { Argument, type Command, InvalidArgumentError } from "commander";
import { KEY_VARIABLE } from "../toolkit/connect/connection.ts";
import { AGENTS, type Agent, connect } from "../toolkit/connect/index.ts";
import { settingsOf } from "./installation.ts";
import { configOption } from "./options.ts";

interface ConnectOptions {
  model: string;
  url: string;
  key?: string;
  config?: string;
}

export function defineConnect(command: Command): void {
  command
    .description("Print the settings that run Codex, Claude Code or Gemini CLI on a model of this gateway.")
    .addArgument(new Argument("<agent>").choices(Object.keys(AGENTS)))
    .requiredOption("-m, --model <id>", "the model, as the gateway names it", parseModel)
    .option("--url <address>", "where the agent reaches the gateway", parseUrl, "http://127.0.0.1:4141")
    .option("--key <key>", `a key of the gateway (default: $${KEY_VARIABLE})`)
    .addOption(configOption("the settings file to read if the gateway is not running"))
    .action(printSettings);
}

function parseModel(text: string): string {
  if (!text.trim() || /\p{Cc}/u.test(text)) throw new InvalidArgumentError("A model's name is one line of text.");
  return text;
}

function parseUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search) {
    throw new InvalidArgumentError("Give an address such as https://gateway.example.com, with no user or query.");
  }
  return url.origin + url.pathname.replace(/(\/v1(beta)?)?\/?$/, "");
}

async function printSettings(agent: Agent, { model, url, config, ...options }: ConnectOptions): Promise<void> {
  const key = (options.key ?? process.env[KEY_VARIABLE])?.trim() || undefined;
  if (key && /[^ -~]/.test(key)) throw new Error("The key holds a character that cannot be sent in a header.");
  const { text, notes } = await connect(agent, { url, key, model }, () => settingsOf({ config }));
  console.log(text);
  for (const note of notes) console.error(note);
}
