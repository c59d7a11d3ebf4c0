import { relative, resolve } from "node:path";
import { build } from "vite";

/** Builds the dashboard into a folder, and returns the source files that went into it. */
export async function buildDashboard(folder: string): Promise<string[]> {
  // Vite would otherwise take the caller's, and a test runner's gives React's development build.
  process.env.NODE_ENV = "production";
  const files: string[] = [];
  await build({
    root: "dashboard",
    configFile: false,
    base: "./",
    logLevel: "warn",
    // The content security policy allows nothing inline.
    build: { outDir: resolve(folder), emptyOutDir: true, assetsInlineLimit: 0, modulePreload: false },
    plugins: [{ name: "list-sources", moduleParsed: ({ id }) => void files.push(relative(".", id)) }],
  });
  return files;
}
