import type { Command } from "commander";
import { program, runProgram } from "./program.ts";

/** A command's code is loaded only when it is named, so that the small ones start quickly. */
const COMMANDS: [name: string, summary: string, load: () => Promise<(command: Command) => void>][] = [
  ["serve", "run the gateway", async () => (await import("./serve.ts")).defineServe],
  ["keys", "make, list, change and revoke keys", async () => (await import("./keys.ts")).addKeyCommands],
  ["db", "back up or move the database", async () => (await import("./db.ts")).addDbCommands],
  ["connect", "print the settings for a coding agent", async () => (await import("./connect.ts")).defineConnect],
  [
    "convert",
    "rewrite requests or histories in another format",
    async () => (await import("./convert.ts")).defineConvert,
  ],
  ["check", "try an endpoint in each format", async () => (await import("./check.ts")).defineCheck],
  ["cost", "price a conversation on one or more models", async () => (await import("./cost.ts")).defineCost],
];

const named = process.argv[2] === "help" ? process.argv[3] : process.argv[2];
for (const [name, summary, load] of COMMANDS) {
  const command = program.command(name).summary(summary);
  if (name === named) (await load())(command);
}
await runProgram();
