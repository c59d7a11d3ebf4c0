import { isDeepStrictEqual } from "node:util";
import { setFlagsFromString } from "node:v8";
import { type Command, InvalidArgumentError } from "commander";
import { type RunningServer, startServer } from "../server/start.ts";
import type { Settings } from "../settings/schema.ts";
import { settingsOf } from "./installation.ts";
import { configOption } from "./options.ts";

const READ_AT_START = ["database", "telemetry"] as const;

interface ServeOptions {
  config?: string;
  host: string;
  port: number;
  drainSeconds?: number;
}

export function defineServe(command: Command): void {
  command
    .description("Run the gateway. SIGHUP reloads the settings, and SIGTERM stops it once running requests have ended.")
    .addOption(configOption())
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <number>", "the port to listen on", parsePort, 4141)
    .option("--drain-seconds <number>", "how long a stop waits for running requests (default: no limit)", parseSeconds)
    .action(serve);
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("A port is a number up to 65535.");
  return Number(text);
}

function parseSeconds(text: string): number {
  if (!/^\d{1,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number of seconds, up to 99999.");
  return Number(text);
}

async function serve({ config, host, port, drainSeconds }: ServeOptions): Promise<void> {
  // After one busy moment V8 may decide to make a request's objects in old space, which costs a third more CPU for good.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const load = () => settingsOf({ config });
  const onNewAdminKey = (secret: string) => console.log(`Admin key, shown only this once: ${secret}`);
  const server = await startServer(load(), { host, port, env: process.env, onNewAdminKey }).catch((error) => {
    throw explained(error, host, port);
  });
  reloadOnSignal(server, load);
  stopOnSignal(server, drainSeconds);
  console.log(welcome(server));
}

function explained(error: NodeJS.ErrnoException, host: string, port: number): Error {
  if (error.code === "EADDRINUSE") return new Error(`Port ${port} is in use. Choose another with --port.`);
  if (error.syscall === "listen" && error.code === "EACCES") {
    return new Error(`Port ${port} needs privileges. Choose one above 1023 with --port.`);
  }
  if (error.syscall === "listen" || ("hostname" in error && error.hostname === host)) {
    return new Error(`Cannot listen on ${host}. Give --host one of this computer's addresses, with no port.`);
  }
  return error;
}

function reloadOnSignal(server: RunningServer, load: () => Settings): void {
  const { log, settings: first } = server.gateway;
  const reload = async () => {
    try {
      const next = load();
      await server.reload(next);
      log.info("The settings were reloaded.");
      for (const name of READ_AT_START) {
        if (!isDeepStrictEqual(next[name], first[name])) log.warn(`The change to ${name} needs a restart.`);
      }
    } catch (error) {
      log.error(`The settings were not reloaded. ${error instanceof Error ? error.message : error}`);
    }
  };
  // One at a time, or a slow reload could undo a later one.
  let reloading = Promise.resolve();
  process.on("SIGHUP", () => {
    reloading = reloading.then(reload);
  });
}

function stopOnSignal(server: RunningServer, drainSeconds: number | undefined): void {
  const { log, inFlight } = server.gateway;
  let stoppingSince: number | undefined;
  const stop = async () => {
    if (stoppingSince !== undefined) {
      // npm passes on the Ctrl-C that the terminal has sent already.
      if (Date.now() - stoppingSince > 500) inFlight.interruptAll();
      return;
    }
    stoppingSince = Date.now();
    if (inFlight.size) log.info(`Waiting for ${inFlight.size} running requests. Signal again to end them now.`);
    if (drainSeconds !== undefined) setTimeout(() => inFlight.interruptAll(), drainSeconds * 1000);
    await server.stop().catch((error) => {
      log.error({ err: error }, "The gateway did not stop cleanly.");
      process.exitCode = 1;
    });
    process.exit();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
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
