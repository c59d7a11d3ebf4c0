import { type Command, InvalidArgumentError } from "commander";
import type { Format } from "../conversation/format.ts";
import type { FormatReport } from "../toolkit/check/check.ts";
import { formatOption } from "./options.ts";
import { columns } from "./table.ts";

interface Options {
  url: string;
  model: string;
  key?: string;
  format?: Format[];
  timeout: number;
  json?: boolean;
}

const EXAMPLES = `
Each format takes about five short requests, which the endpoint may bill. None is repeated.

Examples:
  DRAGOMAN_API_KEY=... dragoman check --url http://127.0.0.1:4141 --model claude-sonnet-5
  dragoman check --url https://api.openai.com/v1 --model gpt-5.6-terra --key "$OPENAI_API_KEY" --format responses`;

export function defineCheck(command: Command): void {
  command
    .description("Try an endpoint step by step, in each format, and say what to fix at the first step that fails.")
    .requiredOption("--url <url>", "the endpoint's base URL, with or without /v1")
    .requiredOption("-m, --model <id>", "the model to ask")
    .option("--key <key>", "the endpoint's key (default: $DRAGOMAN_API_KEY)")
    .addOption(formatOption("--format <formats...>", "check only these (default: all that the model lists)"))
    .option("--timeout <seconds>", "how long to wait for each answer", seconds, 120)
    .option("--json", "print the report as JSON")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run({ url, model, key, format, timeout, json }: Options): Promise<void> {
  const { checkEndpoint } = await import("../toolkit/check/check.ts");
  const { env } = process;
  const report = await checkEndpoint(
    { url, model, key: (key ?? env.DRAGOMAN_API_KEY)?.trim(), formats: format, timeoutSeconds: timeout, env },
    json ? undefined : print,
  );
  if (json) console.log(JSON.stringify(report, undefined, 2));
  else console.log(report.passed ? "Passed." : "Failed. Apply the first fix above, and run the check again.");
  if (!report.passed) process.exitCode = 1;
}

function print({ format, status, steps }: FormatReport): void {
  const rows = steps.map((step) => ["", step.step, step.status === "failed" ? "FAILED" : step.status, step.detail]);
  const fix = steps.find((step) => step.fix)?.fix;
  console.log(`${format}: ${status}\n${columns(rows)}\n${fix ? `  Fix: ${fix}\n` : ""}`);
}

function seconds(text: string): number {
  const value = Number(text);
  if (Number.isInteger(value) && value >= 1 && value <= 3600) return value;
  throw new InvalidArgumentError("Give a whole number of seconds, from 1 to 3600.");
}
