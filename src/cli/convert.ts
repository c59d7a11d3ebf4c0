import { type Command, Option } from "commander";
import type { Adjustment } from "../conversation/adjustments.ts";
import type { Format } from "../conversation/format.ts";
import type { Converted, ConvertOptions } from "../toolkit/convert/convert.ts";
import { formatOption, HistoryFile, printable } from "./histories.ts";

type Options = Omit<ConvertOptions, "to"> & { to?: Format; check?: boolean };

/** A file can hold any number of different unknown fields. */
const MOST_KINDS = 100;

const EXAMPLES = `
The result goes to standard output, and each adjustment and bad line to standard error.
Bad lines are left out, and make the exit status 1.

Examples:
  dragoman convert --to responses request.json
  dragoman convert --to messages --model claude-sonnet-5 --keep id threads.jsonl > new.jsonl
  dragoman convert --check --model gpt-5.6-terra request.json`;

export function defineConvert(command: Command): void {
  command
    .description("Rewrite a request, a stored history, or JSON Lines of either, in another format. Works offline.")
    .argument("[file]", "the input (default: standard input)")
    .addOption(formatOption("--to <format>", "the format to write"))
    .addOption(formatOption("--from <format>", "the input's format, where its shape does not tell"))
    .option("-m, --model <id>", "fit the result to this model, and check it by this model's rules")
    .addOption(
      new Option("--as <kind>", "a request is ready to send; a history may end anywhere").choices([
        "request",
        "history",
      ]),
    )
    .option("--keep <members>", "top-level members of your own to copy, such as id,created_at", (list) =>
      list.split(","),
    )
    .option("--check", "only validate: the result, or without --to the input as it is")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(path: string | undefined, options: Options): Promise<void> {
  if (!options.to && !options.check)
    throw new Error("Name the format to write with --to (chat, responses, messages or gemini), or pass --check.");
  // The reader has left, as `head` does, so nothing more is wanted.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") console.error(`The output could not be written: ${error.message}`);
    process.exit(error.code === "EPIPE" ? undefined : 1);
  });
  const file = new HistoryFile(path);
  const [compact, pretty] = await Promise.all([workFor(options), workFor({ ...options, indent: 2 })]);
  const summary = new Summary();
  await file.read((found) => {
    const results = file.each(found, found.isMultiline ? pretty : compact);
    for (const { adjustments } of results) summary.add(adjustments, found.line);
    if (options.check || results.length === 0) return "";
    const text = results.map(({ json }) => json).join(found.isMultiline ? ",\n" : ",");
    return found.isCollection ? `[${text}]\n` : `${text}\n`;
  });
  const lines = summary.lines(file.records > 1);
  if (file.records > 1 || options.check) {
    const outcome = `${file.records - file.faults} of ${file.records} ${options.check ? "valid" : "converted"}.`;
    lines.push(file.faults ? `${outcome} Mend the lines named above, and run them again.` : outcome);
  }
  if (lines.length) process.stderr.write(`${lines.join("\n")}\n`);
}

async function workFor({ to, ...options }: Options): Promise<(value: unknown) => Converted> {
  const { converter, validator } = await import("../toolkit/convert/convert.ts");
  return to ? converter({ ...options, to }) : validator(options);
}

/** Each kind of adjustment once, with how often it was made. */
class Summary {
  private readonly kinds = new Map<string, { count: number; line: number }>();

  add(adjustments: Adjustment[], line: number): void {
    for (const { field, change } of adjustments) {
      const text = `${field}: ${change}`;
      const kind = this.kinds.size < MOST_KINDS || this.kinds.has(text) ? text : "other adjustments";
      const known = this.kinds.get(kind);
      if (known) known.count++;
      else this.kinds.set(kind, { count: 1, line });
    }
  }

  lines(withCounts: boolean): string[] {
    return Array.from(this.kinds, ([text, { count, line }]) =>
      printable(withCounts ? `${text} (${count === 1 ? "" : `${count} times, first on `}line ${line})` : text),
    );
  }
}
