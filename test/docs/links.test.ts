import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES, proseOf } from "./pages.ts";

const linksOf = (page) =>
  Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g), ([link, path, anchor]) => ({
    link,
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));

const anchorsOf = (page) =>
  Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("the links and source paths in %s lead somewhere", (page) => {
  const isAlive = ({ file, anchor }) => existsSync(file) && (!anchor || anchorsOf(file).includes(anchor));
  expect(linksOf(page).filter((link) => !isAlive(link))).toEqual([]);
  const paths = proseOf(page).match(/(?<=`)(?:src|test|bench|scripts|dashboard)\/[\w./-]*(?=`)/g) ?? [];
  expect(paths.filter((path) => !path.includes("node_modules") && !existsSync(path))).toEqual([]);
});

test("the README leads to every page of the docs", () => {
  const linked = linksOf("README.md").map(({ file }) => file);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([]);
});
