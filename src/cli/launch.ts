#!/usr/bin/env node
// The installed command. Scripts run `convert` once for each file, so it has a bundle of its own, whose bytecode is
// kept. This file is built as CommonJS, because Node's loader for ES modules is slow to start.
import { accessSync, constants, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";
import { FORMATS } from "../conversation/format.ts";

// The build puts the names of the two bundles in place of these.
if (process.argv[2] === "convert") runWithBytecode(require.resolve("./convert-main.ts"));
else void import("./main.ts");

/** V8 compiles a function on its first call. So bytecode is taken after a run that worked, and for each kind of job. */
function runWithBytecode(filename: string): void {
  // Beside the script, only those who could change the script can change it.
  const path = `${filename}.${jobOf(process.argv)}.${process.version}-${process.arch}.bytecode`;
  const cachedData = keptBytecode(path);
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  process.once("exit", (status) => {
    if (status === 0 && (!cachedData || script.cachedDataRejected)) keepBytecode(script, path);
  });
  // The bundle is one function, in ASCII, that takes `require`.
  script.runInThisContext()(require);
}

function jobOf(args: string[]): string {
  if (args.some((arg) => ["-h", "--help", "-V", "--version"].includes(arg))) return "help";
  const isTarget = (format: string) => args.includes(`--to=${format}`) || args[args.indexOf("--to") + 1] === format;
  return FORMATS.find(isTarget) ?? "check";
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
