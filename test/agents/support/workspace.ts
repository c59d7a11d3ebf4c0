import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { printedParts, runConnect } from "../../connect/support.ts";

export const BEFORE = "Hello, world\n";
export const AFTER = "Grüß dich, 世界\n";
export const PATCH = `*** Begin Patch\n*** Update File: greeting.txt\n@@\n-${BEFORE}+${AFTER}*** End Patch\n`;
export const TASK = "Translate greeting.txt.";

export const installed = (path: string) => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url));

/** An empty home and a project of one file, set up with exactly what `dragoman connect` prints for a new key. */
export async function connectedWorkspace(stack, agent: string, model: string) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "dragoman-agent-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const [home, project] = [join(root, "home"), join(root, "project")];
  const save = (path: string, text: string) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  };
  const greeting = join(project, "greeting.txt");
  save(greeting, BEFORE);
  mkdirSync(home);

  const { key } = await stack.newKey();
  const { shell, files } = printedParts(
    (await runConnect(agent, "--model", model, "--url", stack.url, "--key", key)).text,
  );
  for (const [path, text] of Object.entries(files)) save(join(home, path), text);
  stack.forget();

  return {
    key,
    project,
    greeting,
    save,
    read: (path = "greeting.txt") => readFileSync(join(project, path), "utf8"),
    /** Runs a script of Node's, with none of this process's environment but its PATH. */
    run(script: string, args: string[], env = {}): Promise<{ stdout: string; stderr: string; failed: boolean }> {
      const command = ["-c", `${shell}\nexec "$@"`, "sh", process.execPath, script, ...args];
      const options = { cwd: project, timeout: 100_000, env: { PATH: process.env.PATH, HOME: home, ...env } };
      return new Promise((resolve) => {
        const child = execFile("sh", command, options, (error, stdout, stderr) =>
          resolve({ stdout, stderr, failed: error !== null }),
        );
        child.stdin.end();
      });
    },
  };
}
