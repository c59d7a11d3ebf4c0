import { Command } from "commander";
import { vi } from "vitest";
import { defineConnect } from "../../src/cli/connect.ts";

/** Runs `dragoman connect` in this process. */
export async function runConnect(...args: string[]) {
  const [log, error] = (["log", "error"] as const).map((name) => vi.spyOn(console, name).mockImplementation(() => {}));
  const command = new Command().exitOverride().configureOutput({ writeErr: () => {} });
  defineConnect(command);
  try {
    await command.parseAsync(args, { from: "user" });
    return { text: log.mock.calls.join("\n"), notes: error.mock.calls.join("\n") };
  } finally {
    log.mockRestore();
    error.mockRestore();
  }
}

/** Follows the headings of what was printed: the lines to run, and the files to save under the home folder. */
export function printedParts(text: string) {
  const parts = { shell: "", files: {} as Record<string, string> };
  for (const section of text.split(/^# /m).slice(1)) {
    const body = section.slice(section.indexOf("\n") + 1);
    const path = /^Save as ~\/(\S+),/.exec(section)?.[1];
    if (path) parts.files[path] = body;
    else parts.shell += body;
  }
  return parts;
}
