import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

export const ROOT = resolve(import.meta.dirname, "../..");

export const { values: options, positionals: names } = parseArgs({
  allowPositionals: true,
  options: {
    all: { type: "boolean" },
    quick: { type: "boolean" },
    help: { type: "boolean" },
    node: { type: "string", default: process.execPath },
    dist: { type: "string" },
    profile: { type: "string" },
    // The runner sets these two for the process of each scenario.
    scenario: { type: "string" },
    isolated: { type: "boolean" },
  },
});

export const DIST = resolve(options.dist ?? `${ROOT}/node_modules/.cache/bench`);
export const CLI = `${DIST}/cli.cjs`;

/** The version of the Node that runs the measured programs. */
export const NODE_VERSION = execFileSync(options.node, ["--version"], { encoding: "utf8" }).trim();
