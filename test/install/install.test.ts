// Installs the committed tree as a user would, outside the checkout.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

const checkout = process.cwd();
const scratch = mkdtempSync(join(tmpdir(), "dragoman-install-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// With these, any attempt to compile a native module fails.
const env = { ...process.env, CC: "false", CXX: "false" };
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

const SOURCES = {
  "the packed tarball"() {
    run(checkout, "npm", "pack", "--pack-destination", scratch);
    return join(
      scratch,
      readdirSync(scratch).find((name) => name.endsWith(".tgz")),
    );
  },
  "a git URL": () => `git+${pathToFileURL(checkout)}`,
};

describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  const project = join(scratch, source.replaceAll(" ", "-"));

  beforeAll(() => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), '{"type":"module"}');
    run(project, "npm", "install", "--no-audit", "--no-fund", SOURCES[source]());
  }, 600_000);

  test("takes under 80 MB with its dependencies", () => {
    const files = readdirSync(join(project, "node_modules"), { recursive: true });
    const bytes = files.reduce((sum, file) => sum + statSync(join(project, "node_modules", file)).size, 0);
    console.log(`Installed from ${source}: ${(bytes / 1e6).toFixed(1)} MB`);
    expect(bytes).toBeLessThan(80e6);
  });

  test("serves the demo model and the dashboard with the key that it prints", async () => {
    const cleanEnv = { PATH: process.env.PATH, HOME: project };
    const server = spawn(join(project, "node_modules/.bin/dragoman"), ["serve", "--port", "0"], {
      cwd: project,
      env: cleanEnv,
    });
    try {
      let printed = "";
      for await (const line of createInterface(server.stdout)) {
        printed += `${line}\n`;
        if (line.includes(" -d ")) break;
      }
      const [, url] = /curl (\S+)/.exec(printed);
      const headers = { authorization: /Authorization: ([^"]+)/.exec(printed)[1] };
      const reply = await fetch(url, { method: "POST", headers, body: /-d '(.*)'/.exec(printed)[1] });
      expect((await reply.json()).choices[0].message.content).toContain("Hello");

      const page = await (await fetch(new URL("/", url))).text();
      const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], new URL("/", url)));
      expect(script.headers.get("content-type")).toContain("javascript");
    } finally {
      server.kill();
      await once(server, "exit");
    }
  });

  test("has a typed library", () => {
    const program = `
      import { translateRequest } from "dragoman";
      const { body } = translateRequest({ model: "claude-opus-5-6", messages: [{ role: "user", content: "Hi" }] }, { from: "chat", to: "messages" });
      console.log(body.max_tokens);
      // @ts-expect-error
      () => translateRequest({}, { from: "klingon", to: "chat" });
    `;
    writeFileSync(join(project, "main.ts"), program);
    const typeRoots = join(checkout, "node_modules/@types");
    const options = ["--strict", "--module", "nodenext", "--types", "node", "--typeRoots", typeRoots];
    run(project, process.execPath, join(checkout, "node_modules/typescript/bin/tsc"), ...options, "main.ts");
    expect(run(project, process.execPath, "main.js")).toBe("128000\n");
  });
});
