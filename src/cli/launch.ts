#!/usr/bin/env node
// The installed command. Scripts run `convert` once for each file, so it has a bundle of its own, whose bytecode is
// kept. This file is built as CommonJS, because Node's loader for ES modules is slow to start.
import { existsSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";

if (process.argv[2] === "convert") runWithBytecode(require.resolve("./convert.cjs"));
else void import("./main.ts");

/** The bytecode lies beside the script, so only those who could change the script can change it. */
function runWithBytecode(filename: string): void {
  const kept = `${filename}.${process.version}-${process.arch}.bytecode`;
  const cachedData = existsSync(kept) ? readFileSync(kept) : undefined;
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  // V8 compiles each function on its first call, so the bytecode is taken after the work.
  if (script.cachedDataRejected !== false) process.once("beforeExit", () => keepBytecode(script, kept));
  script.runInThisContext()(require);
}

function keepBytecode(script: Script, path: string): void {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(openSync(draft, "w"), script.createCachedData());
    renameSync(draft, path);
  } catch {
    // A read-only install only starts more slowly.
  }
}
