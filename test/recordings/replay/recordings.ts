import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FORMATS } from "../../../src/conversation/format.ts";

/** The recordings in a folder that has one subfolder for each format. */
export function readRecordings(folder: string) {
  return FORMATS.flatMap((format) =>
    readdirSync(join(folder, format)).map((file) => {
      const { request, response } = JSON.parse(readFileSync(join(folder, format, file), "utf8"));
      const [server] = file.split("-");
      const isGeneration = !/\.(?:get|count|compact)\./.test(file);
      const stream = response.content_type.includes("event-stream");
      return { name: `${format}/${file}`, format, server, isGeneration, stream, request, response };
    }),
  );
}

/** The outcomes of one kind of check. */
export class Tally {
  passed = 0;
  /** The cases that are not held to the check, by the reason why. */
  readonly exceptions = new Map<string, string[]>();
  readonly losses: string[] = [];

  except(reason: string, name: string): void {
    this.exceptions.set(reason, [...(this.exceptions.get(reason) ?? []), name]);
  }

  describe(title: string, namesCases: boolean): string {
    const excepted = [...this.exceptions.values()].flat().length;
    const total = this.passed + excepted + this.losses.length;
    return [
      `${title}: ${this.passed} of ${total}, ${excepted} exceptions, ${this.losses.length} losses`,
      ...[...this.exceptions]
        .sort(([, a], [, b]) => b.length - a.length)
        .flatMap(([reason, names]) => [
          `${String(names.length).padStart(6)}  ${reason}`,
          ...(namesCases ? names.map((name) => `          ${name}`) : []),
        ]),
      ...this.losses.map((loss) => `  LOST  ${loss}`),
    ].join("\n");
  }
}

/** The paths at which two JSON values differ. */
export function differences(expected, actual, path = ""): string[] {
  const isNested = (value) => typeof value === "object" && value !== null;
  if (!isNested(expected) || !isNested(actual)) return expected === actual ? [] : [path];
  const names = new Set([...Object.keys(expected), ...Object.keys(actual)]);
  return [...names].flatMap((name) => differences(expected[name], actual[name], path ? `${path}.${name}` : name));
}
