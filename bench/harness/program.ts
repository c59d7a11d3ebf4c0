import { type ChildProcess, type Serializable, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { options, ROOT } from "./options.ts";

export const succeeds = ([command = "", ...args]: string[]) => spawnSync(command, args).status === 0;

export const CAN_PIN = succeeds(["taskset", "-c", "1", "true"]);

/** The measured program has core 0 to itself. The load and the provider share core 1. */
export const onCore = (core: 0 | 1) => (CAN_PIN ? ["taskset", "-c", String(core)] : []);

/** A new folder that is removed when this process ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "dragoman-bench-"));
  process.setMaxListeners(0).on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** CPU time in microseconds, and memory in bytes. */
export interface Used {
  cpu: number;
  rss: number;
  peakRss: number;
  /** The longest that the event loop was held up since the watch began. Every stream waits that long. */
  stallMs: number;
}

/** A server in a child process, with an empty home and none of this process's environment. It ends with this one. */
export class Program {
  readonly url: string;
  /** From the spawn until it accepted a connection. */
  startMs = 0;
  readonly #child: ChildProcess;

  private constructor(port: number, [command = "", ...args]: string[], env: object) {
    this.url = `http://127.0.0.1:${port}`;
    this.#child = spawn(command, args, {
      cwd: ROOT,
      env: { PATH: process.env.PATH, HOME: scratchFolder(), ...env },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
      serialization: "advanced",
    });
  }

  static async start(commandOn: (port: number) => string[], env = {}): Promise<Program> {
    const port = await freePort();
    const started = performance.now();
    const program = new Program(port, commandOn(port), env);
    while (!(await accepts(port))) {
      if (program.#child.exitCode !== null) throw new Error(`This did not start: ${commandOn(port).join(" ")}`);
      await sleep(5);
    }
    program.startMs = performance.now() - started;
    return program;
  }

  static measured(argumentsOn: (port: number) => string[], env = {}): Promise<Program> {
    const probe = ["--import", join(import.meta.dirname, "probe.js")];
    const profile = options.profile ? ["--cpu-prof", `--cpu-prof-dir=${options.profile}`] : [];
    return Program.start((port) => [...onCore(0), options.node, ...probe, ...profile, ...argumentsOn(port)], env);
  }

  async ask<Answer>(message: Serializable): Promise<Answer> {
    this.#child.send(message);
    return (await once(this.#child, "message"))[0];
  }

  used(): Promise<Used> {
    return this.ask("used");
  }

  /** What one piece of work costs. Memory is the growth of the peak over the size before it. */
  async watch(work: () => Promise<unknown>) {
    const before = await this.ask<Used>("watch");
    const started = performance.now();
    await work();
    const ms = performance.now() - started;
    const { peakRss, stallMs } = await this.used();
    return { ms, stallMs, grownBytes: peakRss - before.rss };
  }

  async stop(): Promise<void> {
    if (this.#child.kill()) await once(this.#child, "exit");
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
