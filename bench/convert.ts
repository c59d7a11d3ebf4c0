// Measures `dragoman convert` on a large JSON Lines file and on one request.
// npx tsx bench/convert.ts [--megabytes 1000] [--cli dist/cli.cjs]
import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";

const { values } = parseArgs({
  options: {
    megabytes: { type: "string", default: "1000" },
    cli: { type: "string", default: "dist/cli.cjs" },
    to: { type: "string", multiple: true, default: ["responses", "messages", "gemini"] },
  },
});

const START_RUNS = 21;
const SENTENCE = 'The order left the "north" depot on Tuesday, and the café in Zürich expects it by noon.\n';

const REPORT_USAGE = `process.on("exit", () => {
  const { userCPUTime, systemCPUTime } = process.resourceUsage();
  const { peakRss } = require(${JSON.stringify(join(import.meta.dirname, "harness/peak-memory.cjs"))});
  require("node:fs").writeSync(3, JSON.stringify({ cpu: (userCPUTime + systemCPUTime) / 1e6, megabytes: peakRss() / 2 ** 20 }));
});`;

/** The least that any converter does. */
const PARSE_AND_REWRITE = `(async () => {
  let rest = "";
  for await (const chunk of require("node:fs").createReadStream(process.argv[1], "utf8")) {
    const lines = (rest + chunk).split("\\n");
    rest = lines.pop();
    process.stdout.write(lines.map((line) => JSON.stringify(JSON.parse(line)) + "\\n").join(""));
  }
})()`;

/** A support thread of one to six exchanges, every other one with a tool round. */
function history(number: number): string {
  const messages: object[] = [{ role: "system", content: SENTENCE.repeat(6) }];
  for (let turn = 0; turn <= number % 6; turn++) {
    messages.push({ role: "user", content: `Thread ${number}: ${SENTENCE.repeat(2)}` });
    if (turn % 2 === 0) {
      const id = `call_${number}_${turn}`;
      const call = { name: "lookup_order", arguments: JSON.stringify({ order: number }) };
      messages.push({ role: "assistant", content: null, tool_calls: [{ id, type: "function", function: call }] });
      messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify({ notes: SENTENCE.repeat(8) }) });
    }
    messages.push({ role: "assistant", content: SENTENCE.repeat(8) });
  }
  return `${JSON.stringify({ messages })}\n`;
}

function writeHistories(path: string, bytes: number): number {
  const file = openSync(path, "w");
  let count = 0;
  for (let written = 0; written < bytes; count++) written += writeSync(file, history(count));
  closeSync(file);
  return count;
}

function measure(args: string[]): { seconds: number; cpu: number; megabytes: number } {
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, ["--require", reporter, ...args], {
    stdio: ["ignore", discard, "pipe", "pipe"],
    env: {},
  });
  if (status !== 0) throw new Error(`node ${args.join(" ")} failed: ${output[2]}`);
  return { seconds: (performance.now() - start) / 1000, ...JSON.parse(String(output[3])) };
}

function measureThroughput(): void {
  const path = join(folder, "histories.jsonl");
  const count = writeHistories(path, Number(values.megabytes) * 1e6);
  console.log(`${values.megabytes} MB of Chat histories, ${count} lines, on Node ${process.version}`);
  const base = measure(["-e", PARSE_AND_REWRITE, path]);
  const print = (name: string, { seconds, cpu, megabytes }: typeof base) =>
    console.log(
      `  ${name.padEnd(24)} ${seconds.toFixed(1)} s (${(seconds / base.seconds).toFixed(2)}x), ` +
        `CPU ${cpu.toFixed(1)} s (${(cpu / base.cpu).toFixed(2)}x), peak memory ${megabytes.toFixed(0)} MB`,
    );
  print("parse and rewrite", base);
  for (const to of values.to) print(`convert --to ${to}`, measure([values.cli, "convert", "--to", to, path]));
}

/** The commands take turns, so that a busy moment slows them all. */
function measureStart(): void {
  const [empty, request] = [join(folder, "empty.cjs"), join(folder, "request.json")];
  writeFileSync(empty, "");
  writeFileSync(request, history(0));
  const commands = Object.entries({
    "bare Node": [empty],
    "convert --help": [values.cli, "convert", "--help"],
    "convert one history": [values.cli, "convert", "--to", "responses", request],
  });
  const rounds = Array.from({ length: START_RUNS }, () => commands.map(([, args]) => measure(args)));
  const median = (column: number, figure: "seconds" | "cpu") =>
    1000 * (rounds.map((round) => round[column]?.[figure] ?? 0).sort((a, b) => a - b)[START_RUNS >> 1] ?? 0);
  const compared = (column: number, figure: "seconds" | "cpu") =>
    `${median(column, figure).toFixed(0)} ms (${(median(column, figure) / median(0, figure)).toFixed(2)}x)`;
  console.log(`From start to exit, median of ${START_RUNS}`);
  for (const [column, [name]] of commands.entries())
    console.log(`  ${name.padEnd(24)} ${compared(column, "seconds")}, CPU ${compared(column, "cpu")}`);
}

const folder = mkdtempSync(join(tmpdir(), "dragoman-convert-"));
const reporter = join(folder, "report.cjs");
const discard = openSync(devNull, "w");
try {
  writeFileSync(reporter, REPORT_USAGE);
  measureStart();
  measureThroughput();
} finally {
  rmSync(folder, { recursive: true });
}
