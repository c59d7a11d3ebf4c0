import { readdirSync, readFileSync } from "node:fs";

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

export const PAGES = [".", "docs"].flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".md"))
    .map((name) => (folder === "." ? name : `${folder}/${name}`)),
);

export const proseOf = (page: string) => readFileSync(page, "utf8").replace(FENCED, "");

/** Every code block in one of these languages. */
export function examples(...languages: string[]) {
  return PAGES.flatMap((page) =>
    Array.from(readFileSync(page, "utf8").matchAll(FENCED))
      .filter(([, language]) => languages.includes(language))
      .map(([, , code]) => ({ page, code })),
  );
}
