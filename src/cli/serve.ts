import { type Command, InvalidArgumentError } from "commander";
import { type RunningServer, startServer } from "../server/start.ts";
import { loadSettings } from "../settings/load.ts";

interface ServeOptions {
  config?: string;
  host: string;
  port: number;
}

export function defineServe(command: Command): void {
  command
    .description(
      "Runs the gateway. SIGHUP reloads the settings, and SIGTERM stops it once running requests have ended.",
    )
    .option("--config <file>", "the settings file (default: dragoman.yaml, if there is one)")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <number>", "the port to listen on", parsePort, 4141)
    .action(serve);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is a number up to 65535.");
  return Number(text);
}

async function serve({ config, host, port }: ServeOptions): Promise<void> {
  const load = () => loadSettings({ file: config, env: process.env, cwd: process.cwd() });
  const onNewAdminKey = (secret: string) => console.log(`Admin key, shown only this once: ${secret}`);
  const server = await startServer(load(), { host, port, env: process.env, onNewAdminKey }).catch((error) => {
    throw error.code === "EADDRINUSE" ? new Error(`Port ${port} is in use. Choose another with --port.`) : error;
  });
  const { log, inFlight } = server.gateway;

  process.on("SIGHUP", async () => {
    try {
      await server.reload(load());
      log.info("The settings were reloaded.");
    } catch (error) {
      log.error(`The settings were not reloaded. ${error instanceof Error ? error.message : error}`);
    }
  });

  let stoppingSince: number | undefined;
  const stop = () => {
    // npm passes on the Ctrl-C that the terminal has sent already.
    if (stoppingSince !== undefined) return Date.now() - stoppingSince > 500 && inFlight.interruptAll();
    stoppingSince = Date.now();
    if (inFlight.size) log.info(`Waiting for ${inFlight.size} running requests. Signal again to end them now.`);
    server.stop().then(() => process.exit());
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  console.log(welcome(server));
}

function welcome({ url, gateway: { accounts, router, settings } }: RunningServer): string {
  const model = router.list().find(({ kind }) => kind !== "embedding")?.id ?? "MODEL";
  const body = JSON.stringify({ model, messages: [{ role: "user", content: "Hello" }] }).replaceAll("'", "\\u0027");
  const isDemo = Object.values(settings.providers).every(({ type }) => type === "demo");
  const isKeyUnseen = !accounts.newAdminKey && !settings.admin_key;
  return [
    `Dragoman is listening on ${url}`,
    isDemo &&
      "No provider is set, so an offline demo model answers. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY.",
    isKeyUnseen && "The admin key was shown at the first start. `npx dragoman keys reset-admin` makes a new one.",
    `\n  curl ${url}/v1/chat/completions \\`,
    `    -H "Authorization: Bearer ${accounts.newAdminKey ?? "$DRAGOMAN_ADMIN_KEY"}" \\`,
    `    -d '${body}'\n`,
  ]
    .filter(Boolean)
    .join("\n");
}
