import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sample } from "../../test/service/calls.ts";
import { type GatewayProcess, spawnGateway, temporaryFolder } from "../../test/support/process.ts";

export const ADMIN_KEY = "soak-admin-key-0123456789";

const UPSTREAMS = [
  { model: "deepseek-v4-pro", type: "openai-compatible", path: "/deepseek/v1" },
  { model: "gpt-5.6-terra", type: "openai", path: "/v1" },
  { model: "claude-opus-5-6", type: "anthropic", path: "" },
  { model: "gemini-4-neon", type: "gemini", path: "" },
];
export const MODELS = UPSTREAMS.map(({ model }) => model);

/** Lets the soak collect a gateway's garbage before it reads the heap. */
const nodeArgs = ["--expose-gc", "--import", 'data:text/javascript,process.on("SIGUSR2",()=>gc())'];

/** The gateway processes on one database: two on PostgreSQL, and one on SQLite. */
export class Fleet {
  readonly database: string;
  readonly gateways: GatewayProcess[] = [];
  /** What the gateways should never do: end by themselves, or fail a request through a fault of their own. */
  readonly mishaps: string[] = [];
  readonly #home = temporaryFolder();
  readonly #settings: object;

  constructor(simulatorUrl: string, postgres?: string) {
    this.database = postgres ?? join(this.#home, "soak.db");
    // Two keys make two channels, so that there is one to fail over to.
    const shared = { api_key: ["soak-key-one", "soak-key-two"], timeouts: { first_byte: 1, idle: 1 } };
    const pricing = { input: 1, output: 10 };
    this.#settings = {
      database: this.database,
      admin_key: ADMIN_KEY,
      log: { level: "error" },
      providers: Object.fromEntries(
        UPSTREAMS.map(({ type, path }) => [type, { type, base_url: simulatorUrl + path, ...shared }]),
      ),
      models: Object.fromEntries(
        UPSTREAMS.map(({ model, type }) => [model, { channels: [{ provider: type }], pricing }]),
      ),
    };
  }

  /** Starts the gateway in this place, after killing any that is there. */
  async restart(place: number): Promise<void> {
    await this.#end(this.gateways[place], "SIGKILL", "SIGKILL");
    this.gateways[place] = await spawnGateway(this.#settings, { home: this.#home, nodeArgs });
  }

  async admin(method: string, path: string, body?: object): Promise<{ id: string; key: string; spent_usd: number }> {
    const init = { method, headers: { authorization: `Bearer ${ADMIN_KEY}` }, body: JSON.stringify(body) };
    const response = await fetch(`${this.gateways[0]?.url}/admin/${path}`, init);
    if (!response.ok) throw new Error(`${method} /admin/${path} answered ${response.status}.`);
    return JSON.parse(await response.text());
  }

  /** A metric of each gateway. */
  gauge(name: string): Promise<number[]> {
    const read = async ({ url }: GatewayProcess) =>
      Number(sample(await (await fetch(`${url}/metrics?key=${ADMIN_KEY}`)).text(), name));
    return Promise.all(this.gateways.map(read));
  }

  async liveHeaps(): Promise<number[]> {
    for (const _ of ["finds the garbage", "finds what its finalisers let go"]) {
      for (const { signal } of this.gateways) signal("SIGUSR2");
      await sleep(200);
    }
    return this.gauge("nodejs_heap_size_used_bytes");
  }

  async close(): Promise<void> {
    await Promise.all(this.gateways.map((gateway) => this.#end(gateway, "SIGTERM", 0)));
    rmSync(this.#home, { recursive: true });
  }

  async #end(gateway: GatewayProcess | undefined, signal: NodeJS.Signals, expected: string | number): Promise<void> {
    if (!gateway) return;
    const deadline = setTimeout(() => gateway.signal("SIGKILL"), 15_000);
    const outcome = await gateway.stop(signal);
    clearTimeout(deadline);
    const { stderr } = gateway.output;
    if (outcome !== expected) this.mishaps.push(`A gateway ended with ${outcome}: ${stderr.slice(-2000)}`);
    const failures = stderr.split("\n").filter((line) => /"msg":"(?:A request|An observer) failed/.test(line));
    this.mishaps.push(...failures.filter((line) => !line.includes('"type":"DatabaseOutage"')));
  }
}
