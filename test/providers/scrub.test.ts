import { describe, expect, it } from "vitest";
import { provider } from "./support.ts";

const scrub = (text) =>
  provider({
    type: "openai-compatible",
    base_url: "https://llm.corp.example:8443/team/v1",
    api_key: ["first+secret.0123456789", "none", "EMPTY", "ollama", "k9x2"],
    headers: { "x-token": "Bearer header-secret", "anthropic-beta": "some-beta-2026-01-01" },
  }).scrub(text);

describe("scrubbing", () => {
  it.each([
    ["POST https://llm.corp.example:8443/team/v1/responses", "POST [hidden]/responses"],
    ["No route to LLM.corp.example.", "No route to [hidden]."],
    ["Bad key first+secret.0123456789!", "Bad key [hidden]!"],
    ["Bad key k9x2!", "Bad key [hidden]!"],
    ["The key ending 23456789 expired", "The key ending [hidden] expired"],
    ["Token header-secret is unknown", "Token [hidden] is unknown"],
    ["Incorrect API key provided: sk-proj-ab********************wxyz.", "Incorrect API key provided: [hidden]."],
    ["Your api key: ****wxyz is invalid", "Your api key: [hidden] is invalid"],
    ["Key sk-ab...wxyz is over budget", "Key [hidden] is over budget"],
    ['{"url":"/models?key=abc123&alt=sse"}', '{"url":"/models?key=[hidden]&alt=sse"}'],
    [
      "Limit reached in organization org-a1B2c3D4e5F6g7H8i9 on tokens",
      "Limit reached in organization [hidden] on tokens",
    ],
    ["User: arn:aws:iam::123456789012:user/gateway is not authorized", "User: [hidden] is not authorized"],
    ["Model projects/our-project/locations/eu not found", "Model projects/[hidden]/locations/eu not found"],
  ])("hides what is private in %s", (text, expected) => {
    expect(scrub(text)).toBe(expected);
  });

  it.each([
    "messages must not be empty",
    "tool_choice must be none or auto",
    "model not found, try `ollama pull` first",
    "prompt is too long: 210000 tokens > 200000 maximum",
    "messages.1.content.0: `tool_use` ids were found without results: toolu_01A09q90qw90lq917835lq9",
    "Unexpected value some-beta-2026-01-01, nonetheless a **secret** task-force-of-many-words...",
  ])("leaves alone %s", (text) => {
    expect(scrub(text)).toBe(text);
  });

  it("treats a right guess at part of a secret like a wrong one", () => {
    for (const sentence of ["Unknown parameter: GUESS", "The key ending in GUESS"]) {
      const isHidden = (guess) => scrub(sentence.replace("GUESS", guess)).includes("[hidden]");
      expect(isHidden("01234567")).toBe(isHidden("0123456x"));
    }
  });

  it("gets through a megabyte of near misses", () => {
    for (const unit of ["a", "pk-", "a*** "]) {
      const text = unit.repeat(1e6 / unit.length);
      expect(scrub(text) === text).toBe(true);
    }
  });
});
