import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { useSimulator } from "../simulator/support.ts";

const folder = process.env.RECORDINGS ?? "../shared/recordings";
const sim = useSimulator({ trusting: true });

// Headers were not recorded, so every request gets the betas that its fields could need.
const betas =
  "context-management-2025-06-27,mcp-client-2025-11-20,structured-outputs-2025-11-13,interleaved-thinking-2025-05-14";
const servers = {
  openai: "",
  anthropic: "",
  google: "",
  deepseek: "/deepseek",
  openrouter: "/openrouter",
  groq: "/groq",
  mistral: "/mistral",
  ollama: "/ollama",
};

// Anthropic is reported to refuse a call id that is used twice, yet accepted this one. The simulator takes the safe side.
const knownDifferences = {
  "messages/anthropic-cross-provider-capability-replay-google-gemini-3-flash-preview-anthropic-claude-sonnet-4-5.1.json":
    "call ids are unique",
};

const accepted = ["chat", "responses", "messages", "gemini"].flatMap((format) =>
  readdirSync(join(folder, format)).flatMap((file) => {
    const { request, response } = JSON.parse(readFileSync(join(folder, format, file), "utf8"));
    const prefix = servers[file.split("-")[0]];
    const comparable = prefix === "" ? !file.startsWith("google-compatible") : prefix && format === "chat";
    if (!comparable || !request || response.status !== 200 || file.includes(".get")) return [];
    const path = format === "chat" ? `${prefix}/v1/chat/completions` : request.path.replace(/^.*?(?=\/v1)/, "");
    return [[`${format}/${file}`, path, request.body]];
  }),
);

test("there are recordings to check", () => expect(accepted.length).toBeGreaterThan(150));

test.each(accepted)("accepts what the provider accepted: %s", async (name, path, body) => {
  const response = await sim.send(path, body, { "anthropic-beta": betas });
  await response.text();
  expect(sim.requests[0].rule).toBe(knownDifferences[name]);
  expect(response.status).toBe(name in knownDifferences ? 400 : 200);
});
