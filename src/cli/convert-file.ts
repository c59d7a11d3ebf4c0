import { findModel, traitsOf } from "../catalog/catalog.ts";
import type { Adjustment } from "../conversation/adjustments.ts";
import type { Format } from "../conversation/format.ts";
import { type Converted, type ConvertOptions, converter } from "../toolkit/convert/convert.ts";
import { validator } from "../toolkit/convert/validate.ts";
import { printable } from "../toolkit/printable.ts";
import { nearestModel } from "../toolkit/targets.ts";
import { HistoryFile } from "./histories.ts";
import { report, writeOutput } from "./stdio.ts";

type Options = Omit<ConvertOptions, "to"> & { to?: Format; check?: boolean };

/** A file can hold any number of different unknown fields. */
const MOST_KINDS = 100;

export async function convertFile(path: string | undefined, options: Options): Promise<void> {
  if (!options.to && !options.check)
    throw new Error("Name the format to write with --to (chat, responses, messages or gemini), or pass --check.");
  const file = new HistoryFile(path);
  const [compact, pretty] = [workFor(options), workFor({ ...options, indent: 2 })];
  const summary = new Summary();
  const output: string[] = [];
  await file.read(
    (found) => {
      const results = file.each(found, found.isMultiline ? pretty : compact);
      for (const { adjustments } of results) summary.add(adjustments, found.line);
      if (options.check || results.length === 0) return;
      const text = results.map(({ json }) => json).join(found.isMultiline ? ",\n" : ",");
      output.push(found.isCollection ? `[${text}]\n` : `${text}\n`);
    },
    () => writeOutput(output.splice(0).join("")),
  );
  const lines = summary.lines(file.records > 1);
  if (file.records > 1 || options.check) {
    const outcome = `${file.records - file.faults} of ${file.records} ${options.check ? "valid" : "converted"}.`;
    lines.push(file.faults ? `${outcome} Mend the lines named above, and run them again.` : outcome);
  }
  if (options.check && !options.model)
    lines.push("Only the format's rules were applied. Add --model for a model's own.");
  if (options.model && !findModel(options.model)) lines.push(unknownModelNote(options.model));
  if (lines.length) report(`${lines.join("\n")}\n`);
}

function unknownModelNote(model: string): string {
  const guess = traitsOf(model, "chat").vendor ? ", with a guess at the model's own" : "";
  const meant = nearestModel(model);
  const advice = meant ? ` Did you mean ${meant}?` : "";
  return `${model} is not in the catalog, so only the format's rules were applied${guess}.${advice}`;
}

function workFor({ to, ...options }: Options): (value: unknown) => Converted {
  if (to) return converter({ ...options, to });
  const check = validator(options);
  return (value) => {
    check(value);
    return { json: "", adjustments: [] };
  };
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
