import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The licences of the packages that the given source files belong to, which must travel with their bundled code. */
export function noticesFor(files: Iterable<string>): string {
  const folders = new Set([...files].flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map((file) => readFileSync(join(folder, file), "utf8"))].join(
      "\n\n",
    );
  });
  return notices.sort().join(`\n${"-".repeat(80)}\n`);
}
