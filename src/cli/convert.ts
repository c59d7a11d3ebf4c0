import { type Command, Option } from "commander";
import { convertFile } from "./convert-file.ts";
import { formatOption } from "./options.ts";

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
    .action(convertFile);
}
