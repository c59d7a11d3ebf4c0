#!/usr/bin/env node
// The installed command. Scripts run `convert` once for each file, so it has a bundle of its own, whose bytecode is
// kept. This file is built as CommonJS, because Node's loader for ES modules is slow to start.
import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";

if (process.argv[2] === "convert") runWithBytecode(require.resolve("./convert-main.ts"));
else void import("./main.ts");

/** V8 compiles a function on its first call. So bytecode is taken after a run that worked, and for each kind of job. */
function runWithBytecode(filename: string): void {
  // Beside the script, only those who could change the script can change it.
  const path = `${filename}.${jobOf(process.argv.join(" "))}.${process.version}-${process.arch}.bytecode`;
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData: keptBytecode(path) });
  if (script.cachedDataRejected !== false) process.once("exit", (status) => status || keepBytecode(script, path));
  script.runInThisContext()(require);
}

function jobOf(commandLine: string): string {
  if (/ (?:--help|-h)\b/.test(commandLine)) return "help";
  return / --to[ =]([a-z]+)/.exec(commandLine)?.[1] ?? "check";
}

function keptBytecode(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    // There is none yet, or another user has made it for themselves.
    return undefined;
  }
}

function keepBytecode(script: Script, path: string): void {
  const draft = `${path}.${process.pid}`;
  try {
    accessSync(__dirname, constants.W_OK);
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, path);
  } catch {
    // A read-only install only starts more slowly.
    rmSync(draft, { force: true });
  }
}
