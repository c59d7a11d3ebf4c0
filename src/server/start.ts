import type { Logger } from "pino";
import { Accounts } from "../accounts/accounts.ts";
import type { Gateway } from "../exchange/gateway.ts";
import { InFlight } from "../exchange/in-flight.ts";
import { createProviders } from "../providers/index.ts";
import type { Environment, Provider } from "../providers/provider.ts";
import { countInput } from "../resources/count.ts";
import { adoptResources, checkResources } from "../resources/guard.ts";
import { Router } from "../routing/router.ts";
import type { Settings } from "../settings/schema.ts";
import { State } from "../state/state.ts";
import { Database } from "../store/database.ts";
import { captureBodies } from "../telemetry/capture.ts";
import { startTelemetry } from "../telemetry/index.ts";
import { createLog } from "../telemetry/log.ts";
import { ReasoningMemory } from "../translation/recall.ts";
import { createApp } from "./app.ts";
import { Bodies } from "./body.ts";

export interface StartOptions {
  host: string;
  port: number;
  env: Environment;
  log?: Logger;
  /** Hears the admin key that a first start makes, before anything else can fail. */
  onNewAdminKey?(secret: string): void;
}

export interface RunningServer {
  url: string;
  gateway: Gateway;
  state: State;
  /** Later requests use the new settings. Running ones finish as they began. */
  reload(settings: Settings): Promise<void>;
  /** Refuses new requests, lets running ones finish and be charged, then closes the database. */
  stop(): Promise<void>;
}

/** Puts the gateway together, and listens. */
export async function startServer(settings: Settings, options: StartOptions): Promise<RunningServer> {
  const { host, port, env, log = createLog(settings.log.level) } = options;
  const onError = (error: unknown) => log.error({ err: error }, "Background work failed, and will be tried again.");
  let providers = createProviders(settings, env);
  const database = await Database.open(settings.database, "server");
  const accounts = await Accounts.open(database, { adminKey: settings.admin_key, onError });
  if (accounts.newAdminKey) options.onNewAdminKey?.(accounts.newAdminKey);

  const router = await discovered(new Router(settings, providers), log);
  const gateway: Gateway = {
    settings,
    router,
    accounts,
    log,
    memory: new ReasoningMemory(),
    inFlight: new InFlight(),
    observers: [],
    countInput,
    checkResources: (key, request) => checkResources(gateway, key, request),
    adoptResources: (key, request, channel, mentions) => adoptResources(gateway, key, request, channel, mentions),
  };
  const telemetry = await startTelemetry(gateway, env);
  const captures = captureBodies(gateway);
  const bodies = new Bodies(gateway);
  const state = await State.open(gateway, bodies, onError);
  const app = createApp({ gateway, state, metrics: telemetry.metrics, bodies });
  let retiring: Promise<unknown> | undefined;

  const stop = async () => {
    const closed = app.close();
    await gateway.inFlight.drain();
    // A connection that was busy when the server closed would otherwise be kept alive for over a minute.
    const sweeper = setInterval(() => app.server.closeIdleConnections(), 20);
    const deadline = setTimeout(() => app.server.closeAllConnections(), 5000);
    await closed;
    clearInterval(sweeper);
    clearTimeout(deadline);
    await state.close();
    await Promise.all([retiring, closeAll(providers)]);
    await captures.stop();
    await accounts.close();
    await database.close();
    await telemetry.close();
  };

  const reload = async (next: Settings) => {
    const replacements = createProviders(next, env);
    const nextRouter = await discovered(new Router(next, replacements, gateway.router), log);
    if (next.admin_key) await accounts.keys.useAdminKey(next.admin_key);
    // A running request may still fail over to an old provider.
    const retired = providers;
    const closed = gateway.inFlight.outlast().then(() => closeAll(retired));
    retiring = Promise.allSettled([retiring, closed]).then(() => {});
    providers = replacements;
    Object.assign(gateway, { settings: next, router: nextRouter });
    log.level = next.log.level;
  };

  try {
    return { url: await app.listen({ host, port, backlog: 4096 }), gateway, state, reload, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function closeAll(providers: ReadonlyMap<string, Provider>): Promise<unknown> {
  return Promise.all(Array.from(providers.values(), (provider) => provider.close()));
}

async function discovered(router: Router, log: Logger): Promise<Router> {
  for (const { provider } of await router.discover()) log.warn({ provider }, "A provider did not list its models.");
  return router;
}
