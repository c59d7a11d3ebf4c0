// Bundles `dragoman convert` alone, for a quick start, and the launcher that runs it: see src/cli/launch.ts.
import { isAscii } from "node:buffer";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

/**
 * Modules that are slow to load and that most runs do not need, with the functions taken from each. A run reads one
 * format and checks one. Importing a name that is not listed here fails the build. Each name stands for a plain
 * function, so `instanceof` and static members do not work on it.
 */
const LOADED_ON_FIRST_CALL: [module: RegExp, names: string[]][] = [
  [/^node:crypto$/, ["createHash", "createHmac", "randomBytes", "randomUUID"]],
  [/^node:child_process$/, ["spawn"]],
  [/^lru-cache$/, ["LRUCache"]],
  [/^\.\/read-request\.ts$/, ["readRequest"]],
  [/\/judge(-\w+)?\.ts$/, ["judge"]],
];

const onFirstCall: Plugin = {
  name: "on-first-call",
  setup(bundler) {
    for (const [filter, names] of LOADED_ON_FIRST_CALL) {
      bundler.onResolve({ filter, namespace: "file" }, ({ path, resolveDir }) => ({
        path: path.startsWith(".") ? join(resolveDir, path) : path,
        namespace: "on-first-call",
        pluginData: { names, resolveDir },
      }));
    }
    bundler.onLoad({ filter: /./, namespace: "on-first-call" }, ({ path, pluginData: { names, resolveDir } }) => {
      const standIn = (name: string) => `export function ${name}(...args) {
        loaded ??= require(${JSON.stringify(path)});
        return new.target ? new loaded.${name}(...args) : loaded.${name}(...args);
      }`;
      return { contents: `let loaded; ${names.map(standIn).join("\n")}`, resolveDir };
    });
  },
};

export async function buildConvert(outdir: string, shared: BuildOptions): Promise<void> {
  const common = { ...shared, outdir, format: "cjs", outExtension: { ".js": ".cjs" } } satisfies BuildOptions;
  const { metafile } = await build({
    ...common,
    entryPoints: ["src/cli/convert-main.ts"],
    // V8 takes old bytecode for any source of the same length, so each content needs a name of its own.
    entryNames: "convert-[hash]",
    plugins: [onFirstCall],
    // The launcher calls the bundle as a function.
    banner: { js: '(function (require) {"use strict";' },
    footer: { js: "})" },
    // The command prints no stack traces.
    minifyIdentifiers: true,
    metafile: true,
  });
  const [bundle = ""] = Object.keys(metafile.outputs);
  if (!isAscii(readFileSync(bundle)))
    throw new Error(`${bundle} must be ASCII. Escape the new character in its source.`);
  const builtApart: Plugin = {
    name: "built-apart",
    setup(bundler) {
      bundler.onResolve({ filter: /^\.\/main\.ts$/ }, () => ({ path: "./main.js", external: true }));
      bundler.onResolve({ filter: /^\.\/convert-main\.ts$/ }, () => ({
        path: `./${basename(bundle)}`,
        external: true,
      }));
    },
  };
  await build({ ...common, entryPoints: { cli: "src/cli/launch.ts" }, plugins: [builtApart] });
}
