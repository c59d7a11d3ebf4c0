import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { builtCli, spawnGateway, temporaryFolder } from "../support/process.ts";
import { assistant, dragoman, start, user } from "./support.ts";

const folder = temporaryFolder();
beforeAll(() => void builtCli(), 120_000);
afterAll(() => rmSync(folder, { recursive: true }));

const line = (content) => JSON.stringify({ messages: [user(content)] });
const written = (content) => `${JSON.stringify({ input: [user(content)] })}\n`;
const toResponses = ["convert", "--to", "responses"];

describe("convert", { timeout: 30_000 }, () => {
  test("writes the good lines, names the bad ones, and counts the adjustments", async () => {
    const input = `\uFEFF${line("a")}\r\n\r\n{"messages": [\r\n{"messages":[{"role":"nobody"}]}\r\n${line("b")}`;
    const { stdout, stderr, status } = await dragoman(toResponses, input);
    expect(stdout).toBe(written("a") + written("b"));
    expect(stderr).toMatch(/^line 3: This is not valid JSON.*\nline 4: messages\[0\].role: expected/);
    expect(stderr).toContain("messages: now input (2 times, first on line 1)\n2 of 4 converted.");
    expect(status).toBe(1);
  });

  test("keeps a pretty document pretty, and a list of histories a list", async () => {
    const pretty = await dragoman(toResponses, JSON.stringify({ messages: [user("a")] }, null, "\t"));
    expect(pretty).toEqual({
      stdout: `${JSON.stringify({ input: [user("a")] }, null, 2)}\n`,
      stderr: "messages: now input\n",
      status: 0,
    });
    const list = await dragoman(toResponses, `[${line("a")},5]`);
    expect(JSON.parse(list.stdout)).toEqual([{ input: [user("a")] }]);
    expect(list.stderr).toContain("line 1, item 2: Expected a request");
  });

  test("only validates with --check", async () => {
    const request = JSON.stringify({ model: "gpt-5.6-terra", messages: [user("a")], max_tokens: 5 });
    expect(await dragoman(["convert", "--check"], request)).toMatchObject({ stdout: "", status: 0 });
    const refused = await dragoman(["convert", "--check", "--model", "gpt-5.6-terra"], request);
    expect(refused).toMatchObject({ stdout: "", stderr: expect.stringContaining("max_tokens"), status: 1 });
  });

  test.each([["--check"], ["--to=messages"]])("says with %s that a model is not known", async (flag) => {
    const { stderr, status } = await dragoman(["convert", flag, "--model", "claude-sonet-5"], line("a"));
    expect(stderr).toMatch(
      /claude-sonet-5 is not in the catalog, so only the format's rules .* mean claude-sonnet-5\?/,
    );
    expect(status).toBe(0);
  });

  test("never writes into its input", () => {
    const path = join(folder, "own.jsonl");
    writeFileSync(path, line("a"));
    const stdio = ["ignore", openSync(path, "a"), "pipe"];
    const { stderr } = spawnSync(process.execPath, [builtCli(), ...toResponses, path], { stdio, env: {} });
    expect(String(stderr)).toContain("Send it to another file");
    expect(readFileSync(path, "utf8")).toBe(line("a"));
  });

  test("ends quietly when its reader leaves", async () => {
    const child = start(toResponses);
    child.stdin.on("error", () => {}).end(`${line("a".repeat(1000))}\n`.repeat(5000));
    child.stdout.once("data", () => child.stdout.destroy());
    expect(await Promise.all([text(child.stderr), once(child, "close")])).toEqual(["", [0, null]]);
  });
});

describe("cost", { timeout: 30_000 }, () => {
  const cost = async (args, input) => JSON.parse((await dragoman(["cost", "--json", ...args], input)).stdout);

  test("20 calls of 10,000 tokens at 0.60 cost 0.12", async () => {
    const { stdout } = await dragoman(["cost", "--tokens", "10,000", "--turns", "20", "--input-price", "0.60"]);
    expect(stdout).toMatch(/20 +200,000 +0 +\$0\.12 /);
  });

  test("takes the settings' prices without their keys, and warns at a tier", async () => {
    const config = join(folder, "dragoman.yaml");
    const pricing = { input: 0.6, output: 3.6, tiers: [{ above_input_tokens: 272000, input: 1.2, output: 5.4 }] };
    const providers = { gpt: { type: "openai", api_key: ["$", "{OPENAI_API_KEY}"].join("") } };
    writeFileSync(
      config,
      JSON.stringify({ providers, models: { mine: { channels: [{ provider: "gpt" }], pricing } } }),
    );
    const shape = ["--tokens", "272k", "--growth", "1", "--turns", "2"];
    const { stdout } = await dragoman(["cost", "-c", config, "-m", "mine,claude-sonnet-5", ...shape]);
    expect(stdout).toMatch(/mine +settings +2 +544,001 +0 +\$0\.4896012 .*\nclaude-sonnet-5 +catalog/);
    expect(stdout).toContain("on mine, 1 of the calls, from call 2, pass 272,000 input tokens");
  });

  test("needs no key or database from the environment, and names any other variable that is unset", async () => {
    const variable = (name) => `\${${name}}`;
    const config = join(folder, "variables.yaml");
    const settings = {
      database: variable("DATABASE_URL"),
      providers: { own: { type: "openai", api_key: variable("OWN_KEY") } },
      models: { mine: { channels: [{ provider: "own" }], pricing: { input: variable("PRICE"), output: 3 } } },
    };
    writeFileSync(config, JSON.stringify(settings));
    const run = (env) => dragoman(["cost", "-c", config, "--tokens", "1k", "-m", "mine-think"], "", env);
    expect(await run()).toMatchObject({ stderr: expect.stringContaining("PRICE"), status: 1 });
    expect((await run({ PRICE: "7" })).stdout).toMatch(/settings .* \$0\.007 /);
  });

  test("stated prices keep a model's tiers, in proportion", async () => {
    const prices = ["--input-price", "0.60", "--output-price", "3.60"];
    const [row] = await cost(["-m", "gpt-5.6-terra", "--tokens", "300k", "--output", "1k", ...prices]);
    expect(row).toMatchObject({ uncached: "0.3654", tiers: [{ aboveInputTokens: 272_000, input: 1.2, output: 5.4 }] });
  });

  test("a tier's warning gives no output price where none was stated", async () => {
    const { stdout } = await dragoman(["cost", "-m", "gpt-5.6-terra", "--tokens", "300k", "--input-price", "0.60"]);
    expect(stdout).toContain("costs $1.2 in per million");
  });

  test("a tier's warning locates the history, and counts its own calls", async () => {
    const config = join(folder, "tiers.yaml");
    const pricing = { input: 1, output: 2, tiers: [{ above_input_tokens: 50, input: 3, output: 4 }] };
    writeFileSync(config, JSON.stringify({ models: { mine: { channels: [{ provider: "openai" }], pricing } } }));
    const long = JSON.stringify([user("a"), assistant("b"), user("word ".repeat(60))]);
    const { stdout } = await dragoman(
      ["cost", "-c", config, "-m", "mine"],
      [line("a"), line("b"), long, long].join("\n"),
    );
    expect(stdout).toMatch(/2 of the calls, from call 2 of the history on line 3, pass 50 .* \$3 in and \$4 out/);
  });

  test("counts one call for each answer in a history, and one that is still due", async () => {
    const history = [user("one two three"), assistant("four five"), user("six")];
    const [row] = await cost(["--input-price", "1", "--output-price", "2"], JSON.stringify(history));
    // Each message takes four tokens besides its words.
    expect(row).toMatchObject({ calls: 2, inputTokens: 7 + 18, outputTokens: 6, uncached: "0.000037" });
  });

  test.each([
    [["--tokens", "5", "-m", "claude-sonet-5"], "Did you mean claude-sonnet-5?"],
    [["--tokens", "10.000", "--input-price", "1"], "whole number"],
    [["--tokens", "5", "--input-price", "0,60"], "with a point"],
    [["--tokens", "5", "--output", "5", "--input-price", "1"], "Add --output-price"],
  ])("refuses %j", async (args, advice) => {
    expect(await dragoman(["cost", ...args])).toEqual({
      stdout: "",
      stderr: expect.stringContaining(advice),
      status: 1,
    });
  });
});

test("serve says what to do about a port that is taken", async () => {
  const first = await spawnGateway({});
  onTestFinished(() => first.stop());
  const { port } = new URL(first.url);
  await expect(spawnGateway({}, { args: ["--port", port] })).rejects.toThrow(`Port ${port} is in use. Choose another`);
});
