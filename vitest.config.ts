import { defineConfig } from "vitest/config";

// Suites that need more than Node have a command of their own: see CONTRIBUTING.md.
const suitesWithNeeds = ["agents", "browser", "install", "postgres", "recordings"];
const suite = process.env.SUITE;

export default defineConfig({
  test: {
    include: [`test/${suite ?? "."}/**/*.test.ts`],
    exclude: suite ? ["**/node_modules/**"] : suitesWithNeeds.map((name) => `test/${name}/**`),
    // Files share their modules, which would otherwise be imported again for each. Many tests wait, so every core is used.
    isolate: Boolean(suite),
    maxWorkers: suite ? undefined : "100%",
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
