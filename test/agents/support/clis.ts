// Starts each CLI headless. Beyond what `dragoman connect` prints, only update checks, telemetry and approvals are set.
import { join } from "node:path";
import { connectedWorkspace, installed } from "./workspace.ts";

/** Selects Codex's built-in provider, which `openai_base_url` can point at the gateway. */
export const AS_OPENAI = 'model_provider="openai"';

export async function codex(stack, model: string, ...overrides: string[]) {
  const workspace = await connectedWorkspace(stack, "codex", model);
  const settings = [
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    'sandbox_mode="workspace-write"',
    ...overrides,
  ];
  const exec = async (...args: string[]) => {
    const options = ["--skip-git-repo-check", "--json", ...settings.flatMap((setting) => ["-c", setting])];
    const { stdout, stderr } = await workspace.run(
      installed("@openai/codex/bin/codex.js"),
      ["exec", ...options, ...args],
      overrides.includes(AS_OPENAI) ? { CODEX_API_KEY: workspace.key } : {},
    );
    const events = stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    const items = events.flatMap(({ type, item }) => (type === "item.completed" ? item : []));
    return {
      answer: items.findLast(({ type }) => type === "agent_message")?.text,
      errors: events.length
        ? [...events, ...items].flatMap(({ type, message }) => (type === "error" ? message : []))
        : [stderr],
    };
  };
  return { ...workspace, ask: exec, askAgain: (prompt: string) => exec("resume", "--last", prompt) };
}

export async function claude(stack, model: string, env = {}) {
  const workspace = await connectedWorkspace(stack, "claude", model);
  const print = async (...args: string[]) => {
    const { stdout, stderr } = await workspace.run(
      installed("@anthropic-ai/claude-code/cli-wrapper.cjs"),
      ["-p", ...args, "--output-format", "json", "--allowedTools", "Bash,Read,Edit,WebSearch,NotebookEdit"],
      { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_AUTOUPDATER: "1", ...env },
    );
    return stdout ? JSON.parse(stdout).result : stderr;
  };
  return { ...workspace, ask: print, askAgain: (prompt: string) => print(prompt, "--continue") };
}

export async function gemini(stack, model: string) {
  const workspace = await connectedWorkspace(stack, "gemini", model);
  // Its prompt lists its skills in the order that the disk gives them, so a resumed session could begin differently.
  const skills = { enabled: false };
  const quiet = { privacy: { usageStatisticsEnabled: false }, general: { enableAutoUpdate: false }, skills };
  workspace.save(join(workspace.project, ".gemini/settings.json"), JSON.stringify(quiet));
  const print = async (prompt: string, ...args: string[]) => {
    const { stdout, stderr } = await workspace.run(
      installed("@google/gemini-cli/bundle/gemini.js"),
      ["-p", prompt, ...args, "--approval-mode", "yolo", "-o", "json"],
      { GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" },
    );
    return stdout ? JSON.parse(stdout).response : stderr;
  };
  return { ...workspace, ask: print, askAgain: (prompt: string) => print(prompt, "--resume", "latest") };
}
