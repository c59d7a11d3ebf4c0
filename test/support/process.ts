// The built command, as a child process with an empty home and none of this process's environment.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BUILDS = join(ROOT, "node_modules/.cache/test-builds");
const KEEP_BUILDS_MS = 3_600_000;

let cli: string | undefined;
const children = new Set<{ kill(signal: "SIGKILL"): unknown }>();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});

/** The path of the command, built once for each state of the source and shared by all test files. */
export function builtCli(): string {
  if (cli) return cli;
  const folder = join(BUILDS, sourceStamp());
  if (!existsSync(folder)) build(folder);
  cli = join(folder, "cli.cjs");
  return cli;
}

function sourceStamp() {
  const sources = ["src", "dashboard", "scripts"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`),
  );
  const hash = createHash("sha256");
  for (const name of [...sources, "package-lock.json"]) {
    hash.update(`${name} ${statSync(join(ROOT, name), { throwIfNoEntry: false })?.mtimeMs}`);
  }
  return hash.digest("hex").slice(0, 16);
}

function build(folder: string) {
  const draft = `${folder}-${process.pid}`;
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts", "--outdir", draft], { cwd: ROOT });
  try {
    renameSync(draft, folder);
  } catch {
    // Another test file finished the same build first.
    rmSync(draft, { recursive: true });
  }
  for (const path of readdirSync(BUILDS).map((name) => join(BUILDS, name))) {
    const builtAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (path !== folder && Date.now() - builtAt > KEEP_BUILDS_MS) rmSync(path, { recursive: true, force: true });
  }
}

export interface ProcessOptions {
  /** The working folder, which holds the settings and the default database. Without it, one is made and removed. */
  home?: string;
  env?: Record<string, string>;
  /** Further arguments of `dragoman serve`. */
  args?: string[];
  nodeArgs?: string[];
}

export const temporaryFolder = () => mkdtempSync(join(tmpdir(), "dragoman-"));

/** Runs `dragoman serve` on a free loopback port. Rejects with its output if it ends before it listens. */
export async function spawnGateway(settings: object, options: ProcessOptions = {}) {
  const { home = temporaryFolder(), env, args = [], nodeArgs = [] } = options;
  const config = join(home, "dragoman.yaml");
  writeFileSync(config, JSON.stringify(settings));
  const child = spawn(process.execPath, [...nodeArgs, builtCli(), "serve", "--port", "0", ...args], {
    cwd: home,
    env: { HOME: home, ...env },
  });
  children.add(child);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const exited = once(child, "close").then(([code, signal]) => {
    children.delete(child);
    if (!options.home) rmSync(home, { recursive: true, force: true });
    return code ?? signal;
  });
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.on("data", () => {
      const address = /listening on (\S+)\n/.exec(output.stdout)?.[1];
      if (address) resolve(address);
    });
    exited.then(() => reject(new Error(`The gateway ended at its start: ${output.stderr}`)));
  });
  return {
    url,
    config,
    output,
    pid: child.pid,
    /** The exit code, or the name of the signal that killed it. */
    exited,
    signal: (name: NodeJS.Signals) => child.kill(name),
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}

export type GatewayProcess = Awaited<ReturnType<typeof spawnGateway>>;
