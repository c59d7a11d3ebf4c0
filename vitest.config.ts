import { defineConfig } from "vitest/config";

// Suites that need more than Node have a command of their own: see CONTRIBUTING.md.
const suitesWithNeeds = ["agents", "browser", "install", "postgres", "recordings"];
const suite = process.env.SUITE;

export default defineConfig({
  test: {
    include: [`test/${suite ?? "."}/**/*.test.ts`],
    exclude: suite ? ["**/node_modules/**"] : suitesWithNeeds.map((name) => `test/${name}/**`),
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
