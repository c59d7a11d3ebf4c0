// The commands and the library.
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { median } from "../harness/compare.ts";
import { CLI, DIST, options, ROOT } from "../harness/options.ts";
import { scratchFolder } from "../harness/program.ts";
import { Gateway, Mock } from "../harness/rig.ts";
import { atMost, figure, table } from "../harness/table.ts";
import { MODELS, promptOf, USUAL_PAIR } from "../inputs/clients.ts";
import { agentTurn, KB, smallTalk } from "../inputs/conversations.ts";

const home = scratchFolder();
const node = (args: string[], input = "") =>
  execFileSync(options.node, args, { input, cwd: home, env: { HOME: home }, stdio: "pipe", encoding: "utf8" });

const FIRST_RUN = "convert, with no bytecode yet";

function forgetBytecode(job: string): void {
  for (const name of readdirSync(DIST)) if (name.includes(`.cjs.${job}.`)) rmSync(join(DIST, name));
}

export async function commands(): Promise<void> {
  const { config, program, key } = await Gateway.start(await Mock.start());
  const request = JSON.stringify(promptOf(USUAL_PAIR, smallTalk(USUAL_PAIR)).body);
  const runs = Object.entries({
    "Node with an empty script": ["-e", ""],
    "--version": [CLI, "--version"],
    convert: [CLI, "convert", "--to", "messages"],
    [FIRST_RUN]: [CLI, "convert", "--to", "gemini"],
    cost: [CLI, "cost", "--model", MODELS.messages],
    connect: [CLI, "connect", "claude", "--model", MODELS.messages, "--url", program.url, "--key", key],
    "keys list": [CLI, "keys", "list", "--config", config],
  }).map(([name, args]) => ({ name, args, times: [] as number[] }));
  for (let round = 0; round < (options.quick ? 3 : 31); round++) {
    for (const { name, args, times } of runs) {
      if (name === FIRST_RUN) forgetBytecode("gemini");
      const started = performance.now();
      node(args, /^(?:convert|cost)/.test(name) ? request : "");
      times.push(performance.now() - started);
    }
  }
  const row = table("Commands on a small input", "Command", "Start to exit, ms", "Times bare Node");
  for (const { name, times } of runs) {
    const ratio = median(times) / median(runs[0]?.times ?? []);
    row(name, figure(median(times)), name === "convert" ? atMost(2, ratio, "x") : figure(ratio, "x"));
  }
}

export async function convert(): Promise<void> {
  const script = [join(ROOT, "bench/convert.ts"), "--cli", CLI, "--megabytes", options.quick ? "20" : "1000"];
  const report = execFileSync(options.node, ["--import", "tsx", ...script], { cwd: ROOT, encoding: "utf8" });
  console.log(`\n### Converting a large file\n\n\`\`\`\n${report}\`\`\``);
}

export async function library(): Promise<void> {
  const mock = await Mock.start();
  const { body } = promptOf(USUAL_PAIR, await agentTurn(await Gateway.start(mock), mock, USUAL_PAIR, 200 * KB));
  const report = node([join(ROOT, "bench/harness/library.js"), join(DIST, "index.js")], JSON.stringify(body));
  const results: [name: string, times: number[]][] = JSON.parse(report);
  const row = table("The library on a 200 KB agent turn, chat → messages", "Function", "CPU, µs", "Times JSON alone");
  for (const [name, times] of results) {
    row(name, figure(median(times)), figure(median(times) / median(results[0]?.[1] ?? []), "x"));
  }
}
