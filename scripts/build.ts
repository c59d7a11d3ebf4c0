// Bundles the command and the library into dist/. Bundling keeps the install small and the start quick.
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { buildConvert } from "./build-convert.ts";
import { buildDashboard } from "./build-dashboard.ts";
import { noticesFor } from "./notices.ts";

const { values } = parseArgs({ options: { outdir: { type: "string", default: "dist" } } });

/** Optional parts of pg, ws and Fastify. */
const NEVER_LOADED = [
  ...["pg-native", "bufferutil", "utf-8-validate"],
  ...["@fastify/ajv-compiler", "@fastify/fast-json-stringify-compiler", "light-my-request"],
];

// Google's HTTP client loads this CommonJS package with import(), and a split bundle gives such a chunk no named exports.
const proxyAgent: Plugin = {
  name: "proxy-agent",
  setup(bundler) {
    bundler.onResolve({ filter: /^https-proxy-agent$/ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" ? { path, namespace: "named", pluginData: resolveDir } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "named" }, ({ path, pluginData }) => ({
      contents: `export { HttpsProxyAgent } from "${path}";`,
      resolveDir: pluginData,
    }));
  },
};

// undici's entry also loads its fetch, WebSocket, caches and mocks. Importing what is not listed here fails the build.
const leanUndici: Plugin = {
  name: "lean-undici",
  setup(bundler) {
    bundler.onLoad({ filter: /node_modules[\\/]undici[\\/]index\.js$/ }, () => ({
      contents: `
        import api from "./lib/api/index.js";
        import Dispatcher from "./lib/dispatcher/dispatcher.js";
        Object.assign(Dispatcher.prototype, api);
        export { default as util } from "./lib/core/util.js";
        export { default as Client } from "./lib/dispatcher/client.js";
        export { default as Pool } from "./lib/dispatcher/pool.js";
        export { default as ProxyAgent } from "./lib/dispatcher/proxy-agent.js";`,
    }));
  },
};

const shared = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  // Less source to compile is a quicker start. Names stay, so that stack traces can be read.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "none",
  logLevel: "warning",
} satisfies BuildOptions;

rmSync(values.outdir, { recursive: true, force: true });
const { metafile } = await build({
  ...shared,
  entryPoints: { main: "src/cli/main.ts", index: "src/index.ts" },
  outdir: values.outdir,
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  format: "esm",
  external: ["libsql", ...NEVER_LOADED],
  // The CommonJS packages in the bundle call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
  plugins: [proxyAgent, leanUndici],
  metafile: true,
});
await buildConvert(values.outdir, shared);
const bundled = [...Object.keys(metafile.inputs), ...(await buildDashboard(join(values.outdir, "dashboard")))];
writeFileSync(join(values.outdir, "THIRD-PARTY-NOTICES.txt"), noticesFor(bundled));
execFileSync(
  process.execPath,
  ["node_modules/typescript/bin/tsc", "-p", "tsconfig.library.json", "--outDir", join(values.outdir, "types")],
  { stdio: "inherit" },
);
