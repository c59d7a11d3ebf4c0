import { pino } from "pino";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { type RunningServer, startServer } from "../../src/server/start.ts";
import { parseSettings } from "../../src/settings/load.ts";
import { type Simulator, type SimulatorOptions, startSimulator } from "../../src/simulator/index.ts";

export const ADMIN_KEY = "test-admin-key-0123456789";
export const PROVIDER_KEY = "test-provider-key-0123456789";

/** A reasoning model for each upstream format. Each is served by the provider that is named after the format. */
export const MODELS = {
  chat: "deepseek-v4-pro",
  responses: "gpt-5.6-terra",
  messages: "claude-opus-5-6",
  gemini: "gemini-4-neon",
};

export function providersAt(url: string) {
  return {
    chat: { type: "openai-compatible", base_url: `${url}/deepseek/v1`, api_key: PROVIDER_KEY },
    responses: { type: "openai", base_url: `${url}/v1`, api_key: PROVIDER_KEY },
    messages: { type: "anthropic", base_url: url, api_key: PROVIDER_KEY },
    gemini: { type: "gemini", base_url: url, api_key: PROVIDER_KEY },
  };
}

/** Starts a gateway in this process, on a database in memory unless the settings name another. */
export function startGateway(settings: object, log = pino({ level: "error" })): Promise<RunningServer> {
  const parsed = parseSettings({ database: ":memory:", admin_key: ADMIN_KEY, log: { level: "error" }, ...settings });
  return startServer(parsed, { host: "127.0.0.1", port: 0, env: {}, log });
}

/**
 * A simulator and a gateway in front of it, for the tests of one file. Without `models` in the settings, every catalog
 * model is served. Each test starts with a clean simulator and healthy channels.
 */
export function useGateway(settingsAt: (simulatorUrl: string) => object = () => ({}), options: SimulatorOptions = {}) {
  const settings = () => ({ providers: providersAt(stack.sim.url), ...settingsAt(stack.sim.url) });
  const stack = {
    sim: undefined as unknown as Simulator,
    server: undefined as unknown as RunningServer,
    get url() {
      return stack.server.url;
    },
    /** The body of the last request that a provider received. */
    get sent() {
      return stack.sim.requests.at(-1)?.body;
    },
    async restart() {
      await stack.server.stop();
      stack.server = await startGateway(settings());
    },
    fetch(path: string, init: RequestInit & { headers?: object } = {}) {
      return fetch(stack.url + path, { ...init, headers: { authorization: `Bearer ${ADMIN_KEY}`, ...init.headers } });
    },
    post(path: string, body: unknown, headers = {}) {
      const text = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
      return stack.fetch(path, {
        method: "POST",
        body: text,
        headers: { "content-type": "application/json", ...headers },
      });
    },
    async newKey(limits = {}) {
      return (await stack.post("/admin/keys", { name: "test", ...limits })).json();
    },
  };
  beforeAll(async () => {
    stack.sim = await startSimulator({ apiKey: PROVIDER_KEY, ...options });
    stack.server = await startGateway(settings());
  });
  beforeEach(async () => {
    await stack.server.reload(stack.server.gateway.settings);
    stack.sim.reset();
  });
  afterAll(async () => {
    await stack.sim.close();
    await stack.server.stop();
  });
  return stack;
}
