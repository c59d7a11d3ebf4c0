// Runs the docs' examples as written, but for their addresses, against a gateway on the simulator.
import { execFile, spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { loadSettings } from "../../src/settings/load.ts";
import { ADMIN_KEY, PROVIDER_KEY, providersAt, useGateway } from "../support/gateway.ts";
import { builtCli, temporaryFolder } from "../support/process.ts";
import { examples, PAGES } from "./pages.ts";

/** Commands that need Docker, PostgreSQL or a public address, and the project's own scripts. */
const NOT_RUN = /^(docker|npm|npx (?!dragoman)|export POSTGRES)|postgres:\/\/|--host 0\.0\.0\.0/;

const SHELL_PRELUDE = `
  dragoman() { "$NODE" "$CLI" "$@"; }
  npx() { "$@"; }
  curl() { command curl --silent --show-error --fail "$@"; }
  claude() { test -n "$ANTHROPIC_BASE_URL"; }
`;
const hasCurl = !spawnSync("curl", ["--version"]).error;

const home = temporaryFolder();
afterAll(() => rmSync(home, { recursive: true, force: true }));
const stack = useGateway((url) => ({
  database: join(home, "dragoman.db"),
  providers: { ...providersAt(url), demo: { type: "demo" } },
}));
let env: Record<string, string>;

beforeAll(async () => {
  const messages = [{ role: "user", content: "Why is the sky blue?" }];
  writeFileSync(join(home, "request.json"), JSON.stringify({ model: "gpt-5.6-terra", messages }));
  writeFileSync(join(home, "threads.jsonl"), `${JSON.stringify({ id: "thread-1", messages })}\n`);
  env = {
    PATH: process.env.PATH,
    HOME: home,
    NODE: process.execPath,
    CLI: builtCli(),
    DRAGOMAN_ADMIN_KEY: ADMIN_KEY,
    DRAGOMAN_API_KEY: (await stack.newKey()).key,
    ANTHROPIC_API_KEY: PROVIDER_KEY,
  };
});

function onLoopback(code) {
  const local = code
    .replaceAll("http://127.0.0.1:4141", stack.url)
    .replaceAll("https://api.anthropic.com", stack.sim.url)
    .replace(/dragoman connect \w+/, `$& --url ${stack.url}`)
    .replace("DRAGOMAN_API_KEY=...", `DRAGOMAN_API_KEY=${env.DRAGOMAN_API_KEY}`);
  expect(local).not.toMatch(/https?:\/\/(?!127\.0\.0\.1:)|:4141\b/);
  return local;
}

const run = (program, args, cwd = home) => promisify(execFile)(program, args, { cwd, env });
const shell = (command) => run("sh", ["-ec", SHELL_PRELUDE + onLoopback(command)]);

const commands = examples("sh")
  .flatMap(({ page, code }) => code.split(/(?<!\\)\n/).map((command) => [page, command]))
  .filter(([, command]) => command && !NOT_RUN.test(command));

test.for(commands)("%s: %s", async ([, command], { skip }) => {
  skip(command.startsWith("curl") && !hasCurl, "curl is not installed");
  await shell(command);
});

test.each(examples("console"))("$page shows what a command prints", async ({ code }) => {
  const [, command, printed] = /^\$ (.*?)\n(.*)/s.exec(code);
  expect((await shell(command)).stdout).toBe(printed);
});

// A page's later examples go on from its earlier ones.
const programs = examples("js", "ts");
test.each([...new Set(programs.map(({ page }) => page))])("the programs in %s run", async (page) => {
  const library = pathToFileURL(join(dirname(env.CLI), "index.js"));
  const source = programs
    .filter((program) => program.page === page)
    .map(({ code }) => onLoopback(code).replaceAll('from "dragoman"', `from "${library}"`));
  await run(process.execPath, ["--import", "tsx", "--input-type=module", "-e", source.join("\n")], dirname(page));
  expect(stack.sim.refusals()).toEqual([]);
});

const settingsFiles = examples("yaml").filter(({ code }) => !code.startsWith("scrape_configs:"));
test.each(settingsFiles)("the settings in $page are valid (%#)", ({ code }) => {
  const named = Array.from(code.matchAll(/provider: ([\w-]+)/g), ([, name]) => [name, { type: "demo" }]);
  const isFragment = named.length > 0 && !parse(code).providers;
  const providers = isFragment ? `providers: ${JSON.stringify(Object.fromEntries(named))}` : "";
  writeFileSync(join(home, "example.yaml"), code + providers);
  const everyVariable = new Proxy({}, { get: () => "made-up" });
  expect(() => loadSettings({ file: "example.yaml", env: everyVariable, cwd: home })).not.toThrow();
});

test.each(examples("json"))("the JSON in $page parses", ({ code }) => {
  expect(() => JSON.parse(code)).not.toThrow();
});

test("every npm script that the docs name exists", () => {
  const named = PAGES.flatMap((page) => readFileSync(page, "utf8").match(/(?<=npm run )[\w:]+/g) ?? []);
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining(named));
});
