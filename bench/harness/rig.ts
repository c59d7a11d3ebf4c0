// The programs of a run, and the requests to send them.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLIENTS, type Format, MODELS, type Prompt, pathOf } from "../inputs/clients.ts";
import { LAST_WORD, type Script } from "../mock/replies.ts";
import type { Entrant } from "./compare.ts";
import { type Call, sendOnce } from "./load.ts";
import { CLI, options, ROOT } from "./options.ts";
import { onCore, Program, scratchFolder } from "./program.ts";

export const ADMIN_KEY = "bench-admin-key-0123456789";
export const KEY_LIMITS = { budget_usd: 1_000_000 };
export const PORTKEY = join(ROOT, "bench/node_modules/@portkey-ai/gateway/build/start-server.js");
const PROVIDER_KEY = "bench-provider-key-0123456789";

export class Mock {
  readonly program: Program;

  private constructor(program: Program) {
    this.program = program;
  }

  static async start(): Promise<Mock> {
    const command = [...onCore(1), process.execPath, "--import", "tsx", join(ROOT, "bench/mock/server.ts")];
    return new Mock(await Program.start((port) => [...command, String(port)]));
  }

  /** Sets the answer to the requests that follow. */
  async answer(script: Script): Promise<void> {
    await this.program.ask(script);
  }

  /** The body of the last request. */
  received(): Promise<string> {
    return this.program.ask("received");
  }
}

/** The built gateway as an operator runs it: a key with a budget, and the ledger in a file. */
export class Gateway {
  readonly program: Program;
  readonly config: string;
  readonly key: string;

  private constructor(program: Program, config: string, key: string) {
    this.program = program;
    this.config = config;
    this.key = key;
  }

  static async start(mock: Mock, settings = {}, cli = CLI): Promise<Gateway> {
    const folder = scratchFolder();
    const config = join(folder, "dragoman.yaml");
    const database = join(folder, "dragoman.db");
    writeFileSync(config, JSON.stringify({ database, ...settingsFor(mock), ...settings }));
    const program = await Program.measured((port) => [cli, "serve", "--config", config, "--port", String(port)]);
    const issued = await sendOnce(callTo(program, ADMIN_KEY, "/admin/keys", { name: "bench", ...KEY_LIMITS }));
    return new Gateway(program, config, JSON.parse(String(issued)).key);
  }

  /** A request whose reply must hold each of the given texts. */
  call(path: string, body?: object, ...expected: string[]): Call {
    return callTo(this.program, path.startsWith("/v1") ? this.key : ADMIN_KEY, path, body, expected);
  }

  request(path: string, body?: object, ...expected: string[]) {
    return { program: this.program, call: this.call(path, body, ...expected) };
  }

  entrant(prompt: Prompt) {
    const { client, upstream, stream, body } = prompt;
    return this.request(pathOf(client, MODELS[upstream], stream), body, ...signsOfSuccess(client, stream));
  }
}

export function settingsFor({ program: { url } }: Mock) {
  const provider = (type: string, path = "") => ({ type, base_url: url + path, api_key: PROVIDER_KEY });
  const served = [...Object.entries(MODELS), ["responses", "text-embedding-3-small"], ["gemini", "gemini-embedding-2"]];
  return {
    admin_key: ADMIN_KEY,
    log: { level: "warn" },
    providers: {
      chat: { ...provider("openai-compatible", "/v1"), dialect: "deepseek" },
      responses: provider("openai", "/v1"),
      messages: provider("anthropic"),
      gemini: provider("gemini"),
    },
    models: Object.fromEntries(served.map(([name, model]) => [model, { channels: [{ provider: name }] }])),
  };
}

export function callTo(program: Program, key: string, path: string, body?: object, expected: string[] = []): Call {
  const needles = expected.map((text) => Buffer.from(text));
  return {
    origin: program.url,
    path,
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json", "anthropic-version": "2023-06-01" },
    body: body && Buffer.from(JSON.stringify(body)),
    isRight: (reply) => needles.every((needle) => reply.lastIndexOf(needle) >= 0),
  };
}

function signsOfSuccess(format: Format, stream: boolean): string[] {
  return [LAST_WORD, CLIENTS[format].ending[stream ? "streamed" : "plain"]];
}

export function startRelay(mock: Mock): Promise<Program> {
  return Program.measured((port) => [join(import.meta.dirname, "relay.js"), String(port), mock.program.url]);
}

/** The relay gets the client's bytes, and gives back the provider's. */
export function relayEntrant(program: Program, { upstream, stream, body }: Prompt) {
  const path = pathOf(upstream, MODELS[upstream], stream) + (stream && upstream !== "gemini" ? "?alt=sse" : "");
  return { program, call: callTo(program, PROVIDER_KEY, path, body, signsOfSuccess(upstream, stream)) };
}

/** Portkey listens on every interface, so it runs only in a network namespace that has nothing but loopback. */
export async function startPortkey(): Promise<Program | undefined> {
  if (!options.isolated || !existsSync(PORTKEY)) return undefined;
  const env = { TRUSTED_CUSTOM_HOSTS: "127.0.0.1", NODE_ENV: "production" };
  return Program.measured((port) => [PORTKEY, `--port=${port}`, "--headless"], env);
}

const PORTKEY_PROVIDERS = {
  chat: ["openai", "/v1"],
  responses: ["openai", "/v1"],
  messages: ["anthropic", "/v1"],
  gemini: ["google", ""],
} as const;

/** Undefined for a pair that Portkey does not serve. */
export function portkeyEntrant(program: Program | undefined, mock: Mock, prompt: Prompt): Entrant | undefined {
  const { client, upstream, stream, body } = prompt;
  const isServed = client === "chat" ? upstream !== "responses" : client === upstream && client !== "gemini";
  // It asks Gemini for a stream as one JSON array, which the mock does not pace.
  if (!program || !isServed || (stream && upstream === "gemini")) return undefined;
  const [provider, prefix] = PORTKEY_PROVIDERS[upstream];
  // It passes some providers' own stop reasons on, so only the text is required of it.
  const call = callTo(program, PROVIDER_KEY, pathOf(client, MODELS[upstream], stream), body, [LAST_WORD]);
  call.headers["x-portkey-provider"] = provider;
  call.headers["x-portkey-custom-host"] = mock.program.url + prefix;
  return { program, call };
}
