// `convert` runs from a bundle of its own, with kept bytecode, parts that load late, and blocking I/O.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { convert, FORMATS } from "../../src/index.ts";
import { builtCli, temporaryFolder } from "../support/process.ts";
import { calling, dragoman, result, start, user } from "./support.ts";

beforeAll(() => void builtCli(), 120_000);

const history = JSON.stringify({ messages: [user("a")] });
const written = `${JSON.stringify({ input: [user("a")] })}\n`;

/** A copy of the command that has never run. */
function newInstall() {
  const folder = temporaryFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const built = dirname(builtCli());
  for (const name of readdirSync(built)) if (name.endsWith(".cjs")) copyFileSync(join(built, name), join(folder, name));
  return {
    run: (args = ["--to", "responses"], input = history) =>
      spawnSync(process.execPath, [join(folder, "cli.cjs"), "convert", ...args], { input, env: {}, encoding: "utf8" }),
    kept: () => readdirSync(folder).flatMap((name) => (name.endsWith(".bytecode") ? join(folder, name) : [])),
  };
}

describe("the kept bytecode", { timeout: 30_000 }, () => {
  test("is made by the first run that works, holds none of its input, and serves the next", () => {
    const { run, kept } = newInstall();
    expect(run(undefined, "{").status).toBe(1);
    expect(kept()).toEqual([]);
    run(undefined, JSON.stringify([user("a private matter")]));
    const [path] = kept();
    const { ino } = statSync(path);
    expect(readFileSync(path).includes("a private matter")).toBe(false);
    expect(run().stdout).toBe(written);
    expect(statSync(path).ino).toBe(ino);
  });

  test.each([0, 10, 100_000])("is replaced when only %i bytes of it are left", (size) => {
    const { run, kept } = newInstall();
    run();
    const [path] = kept();
    writeFileSync(path, readFileSync(path).subarray(0, size));
    expect(run()).toMatchObject({ stdout: written, status: 0 });
    expect(statSync(path).size).toBeGreaterThan(size);
  });

  test("is done without where it can be neither read nor written", () => {
    const { run, kept } = newInstall();
    run();
    const [path] = kept();
    rmSync(path);
    mkdirSync(path);
    expect(run()).toMatchObject({ stdout: written, stderr: "messages: now input\n", status: 0 });
  });
});

test.each(FORMATS)("the command writes %s as the library does", { timeout: 30_000 }, async (to) => {
  // A long number needs randomness, an odd id a hash, and a prefill the simulator's memory.
  const id = "an id that no API takes ".repeat(4);
  const chat = JSON.stringify({ seed: 1, messages: [user("a"), calling(id), result(id)] }).replace(
    '\\"ana@example.com\\"',
    "12345678901234567890",
  );
  const prefill = JSON.stringify({ model: "m", messages: [user("a"), { role: "assistant", content: "b" }] });
  const sources = FORMATS.map((format) => convert(chat, { to: format }).json);
  const { stdout } = await dragoman(["convert", "--to", to], [prefill, ...sources].join("\n"));
  expect(stdout).toBe([prefill, ...sources].map((source) => `${convert(source, { to }).json}\n`).join(""));
  expect(stdout).toContain("12345678901234567890");
});

test("good lines are still written when nobody reads the faults", { timeout: 30_000 }, async () => {
  const child = start(["convert", "--to", "responses"]);
  child.stderr.destroy();
  child.stdin.end(`5\n${history}\n`.repeat(5));
  expect(await Promise.all([text(child.stdout), once(child, "close")])).toEqual([written.repeat(5), [1, null]]);
});

test("non-blocking pipes lose nothing to a late writer or a slow reader", { timeout: 30_000 }, async () => {
  const folder = temporaryFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  // Node makes a pipe non-blocking when a program first touches it.
  const touch = join(folder, "touch.cjs");
  writeFileSync(touch, "process.stdin; process.stdout;");
  const child = spawn(process.execPath, ["--require", touch, builtCli(), "convert", "--to", "responses"], { env: {} });
  const closed = once(child, "close");
  await setTimeout(500);
  child.stdin.end(`${history}\n`.repeat(20_000));
  await setTimeout(500);
  expect(await text(child.stdout)).toBe(written.repeat(20_000));
  expect(await closed).toEqual([0, null]);
});
