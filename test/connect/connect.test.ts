import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { ADMIN_KEY, useGateway } from "../support/gateway.ts";
import { printedParts, runConnect } from "./support.ts";

const AWKWARD = `it's "\`id\`" \\ ; #é`;
const served = (model, entry = {}) => ({ channels: [{ provider: "chat", model }], ...entry });
const stack = useGateway(() => ({
  models: {
    "team/small:8b": served("qwen3", { context_window: 64_000, max_output_tokens: 8000 }),
    [AWKWARD]: served("qwen3"),
    "gpt-5.2": { channels: [{ provider: "responses" }] },
    "gpt-5.6-terra": { channels: [{ provider: "responses" }] },
    "text-embedding-3-small": { channels: [{ provider: "responses" }] },
  },
}));

beforeEach(() => {
  vi.stubEnv("DRAGOMAN_API_KEY", ADMIN_KEY);
  return () => vi.unstubAllEnvs();
});

async function settingsFor(agent, model, ...options) {
  const { text, notes } = await runConnect(agent, "--model", model, "--url", stack.url, ...options);
  const { shell, files } = printedParts(text);
  const printEnv = [process.execPath, "-p", "JSON.stringify(process.env)"];
  const env = execFileSync("/bin/sh", ["-c", `${shell}\nexec "$@"`, "sh", ...printEnv], {
    env: { DRAGOMAN_API_KEY: "later" },
  });
  return { notes, env: JSON.parse(env.toString()), file: Object.values(files)[0] };
}

async function serverThat(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("with a running gateway", () => {
  test("Codex gets the window, a threshold, the catalog and the WebSocket", async () => {
    const { file, notes } = await settingsFor("codex", "team/small:8b", "--url", `${stack.url}/v1/`);
    expect(notes).toBe("");
    expect(file.split("\n")).toEqual([
      'model = "team/small:8b"',
      'model_provider = "dragoman"',
      "model_context_window = 64000",
      "model_auto_compact_token_limit = 54400",
      "",
      "[model_providers.dragoman]",
      'name = "Dragoman"',
      `base_url = "${stack.url}/v1"`,
      `model_catalog_url = "${stack.url}/v1/models"`,
      "supports_websockets = true",
      `experimental_bearer_token = "${ADMIN_KEY}"`,
    ]);
  });

  test("Codex keeps its own description of a model that it knows", async () => {
    expect((await settingsFor("codex", "gpt-5.6-terra")).file).not.toContain("model_catalog_url");
  });

  test("Claude Code gets the limits, and the model for every class of call", async () => {
    expect((await settingsFor("claude", "team/small:8b")).env).toMatchObject({
      ANTHROPIC_BASE_URL: stack.url,
      ANTHROPIC_AUTH_TOKEN: ADMIN_KEY,
      ANTHROPIC_MODEL: "team/small:8b",
      ANTHROPIC_DEFAULT_HAIKU_MODEL: "team/small:8b",
      CLAUDE_CODE_SUBAGENT_MODEL: "team/small:8b",
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: "64000",
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: "8000",
    });
  });

  test("Gemini CLI compresses at half of the true window", async () => {
    const { env, file } = await settingsFor("gemini", "team/small:8b");
    expect(env).toMatchObject({ GOOGLE_GEMINI_BASE_URL: stack.url, GEMINI_API_KEY: ADMIN_KEY });
    expect(JSON.parse(file).model.compressionThreshold * 1_048_576).toBeCloseTo(32_000, -2);
  });

  test("an OpenAI model compacts under its input limit, which is less than its window", async () => {
    expect((await settingsFor("claude", "gpt-5.2")).env).toMatchObject({
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: "400000",
      CLAUDE_CODE_AUTO_COMPACT_WINDOW: "272000",
    });
  });

  test("an awkward name stays text, and an unknown window is named and not guessed", async () => {
    const { env, notes } = await settingsFor("claude", AWKWARD);
    expect(env.ANTHROPIC_MODEL).toBe(AWKWARD);
    expect(env).not.toHaveProperty("CLAUDE_CODE_MAX_CONTEXT_TOKENS");
    expect(notes).toContain("context window is not known");
    expect(JSON.parse((await settingsFor("gemini", AWKWARD)).file).model).toEqual({ name: AWKWARD });
    expect((await settingsFor("codex", AWKWARD)).file).toContain('model = "it\'s \\"`id`\\" \\\\ ; #é"\n');
  });

  test("with no key, the settings read it from the environment", async () => {
    vi.stubEnv("DRAGOMAN_API_KEY", "");
    const { env, notes } = await settingsFor("claude", "gpt-5.2");
    expect(env.ANTHROPIC_AUTH_TOKEN).toBe("later");
    expect(notes).toContain("set DRAGOMAN_API_KEY");
    expect((await settingsFor("codex", "gpt-5.2")).file).toContain('env_key = "DRAGOMAN_API_KEY"');
  });

  test.each([
    [["claude", "gpt-5.6-tera"], 'Did you mean "gpt-5.6-terra"?'],
    [["claude", "gpt-5.2", "--key", "wrong"], /key/i],
    [["claude", "gpt-5.2", "--key", "a\nb"], "cannot be sent in a header"],
    [["claude", "text-embedding-3-small"], "needs a chat model"],
    [["claude", "a\nb"], "one line of text"],
    [["claude", "gpt-5.2", "--url", "localhost:4141"], "Give an address such as"],
    [["cursor", "gpt-5.2"], "codex, claude, gemini"],
  ])("%j is refused", async (args, words) => {
    await expect(settingsFor(...args)).rejects.toThrow(words);
  });

  test("a server's error is shown without the key or control characters", async () => {
    const error = { message: "\x1b[2JBad key\nmade-up-key" };
    const url = await serverThat((_, response) => response.writeHead(401).end(JSON.stringify({ error })));
    await expect(settingsFor("codex", "gpt-5.2", "--url", url, "--key", "made-up-key")).rejects.toThrow(
      /^\[2JBad key \[key\]$/,
    );
  });

  test("another server at the address is named as such", async () => {
    const url = await serverThat((_, response) => response.end("<html>"));
    await expect(settingsFor("codex", "gpt-5.2", "--url", url)).rejects.toThrow("not as Dragoman does");
  });
});

describe("with no gateway", () => {
  async function offline(agent, model) {
    const folder = mkdtempSync(join(tmpdir(), "dragoman-connect-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const providers = { chat: { type: "openai-compatible", base_url: stack.sim.url } };
    const config = join(folder, "dragoman.yaml");
    writeFileSync(
      config,
      JSON.stringify({ providers, models: { local: served("qwen3", { context_window: 40_000 }) } }),
    );
    const url = await serverThat(({ socket }) => socket.destroy());
    return settingsFor(agent, model, "--url", url, "--config", config);
  }

  test("the limits come from the settings file, and the output leaves room for a prompt", async () => {
    const { env, notes } = await offline("claude", "local");
    expect(env).toMatchObject({ CLAUDE_CODE_MAX_CONTEXT_TOKENS: "40000", CLAUDE_CODE_MAX_OUTPUT_TOKENS: "20000" });
    expect(notes).toContain("come from the settings file");
  });

  test("or else from the catalog", async () => {
    expect((await offline("codex", "claude-haiku-4-5")).file).toContain("model_context_window = 200000");
  });

  test("a dollar sign stays text in the shell, and is refused where Gemini CLI would expand it", async () => {
    expect((await offline("claude", "$(echo x)$HOME")).env.ANTHROPIC_MODEL).toBe("$(echo x)$HOME");
    await expect(offline("gemini", "$HOME")).rejects.toThrow("as a variable");
  });
});
