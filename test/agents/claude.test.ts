import { expect, test } from "vitest";
import { MODELS } from "../support/gateway.ts";
import { claude } from "./support/clis.ts";
import { ANSWER, call, SEARCH, SOURCE, say, steps } from "./support/model.ts";
import { UPSTREAMS, useWatchedGateway } from "./support/stack.ts";
import { AFTER, BEFORE, TASK } from "./support/workspace.ts";

const stack = useWatchedGateway();

const findSearch = call("ToolSearch", { query: "select:WebSearch", max_results: 1 });
const search = call("WebSearch", { query: "greetings" });

test.each(UPSTREAMS)("Claude Code edits a file and takes a second prompt, on %s", async (upstream, model) => {
  const agent = await claude(stack, model);
  const file_path = agent.greeting;
  stack.sim.script(
    steps(
      [say("Je regarde."), call("Read", { file_path }), call("Bash", { command: "ls" })],
      call("Edit", { file_path, old_string: BEFORE, new_string: AFTER }),
      say(ANSWER),
      say("De rien."),
    ),
  );
  expect(await agent.ask(TASK)).toBe(ANSWER);
  expect(agent.read()).toBe(AFTER);
  expect(await agent.askAgain("Merci.")).toBe("De rien.");

  stack.expectRequests(4, upstream);
  stack.expectReasoningKept();
  const { messages } = stack.received().at(-1);
  expect(messages.map(({ role }) => role)).toContain("system");
  // Gemini signs its final text, and that signature travels in a block after the text.
  const answered = messages.findLast(({ role }) => role === "assistant").content.map(({ type }) => type);
  expect(answered.at(-1)).toBe(upstream === "gemini" ? "thinking" : "text");
});

test.each(UPSTREAMS.slice(1))(
  "Claude Code loads its deferred WebSearch and searches, on %s",
  async (upstream, model) => {
    const agent = await claude(stack, model);
    stack.sim.script(steps(findSearch, search, SEARCH, say(ANSWER)));
    expect(await agent.ask("How do they greet in Bavaria?")).toBe(ANSWER);

    stack.expectRequests(4, upstream);
    const [first, second, searching, last] = stack.generations();
    expect(searching.usage.searches).toBe(1);
    expect(last.raw).toContain(SOURCE.url);
    stack.expectReasoningKeptPastToolSearch(1, [first, second, last]);
  },
);

test("Claude Code tells a model that has no web search so, and carries on", async () => {
  const agent = await claude(stack, MODELS.chat);
  stack.sim.script(steps(findSearch, search, say(ANSWER)));
  expect(await agent.ask("How do they greet in Bavaria?")).toBe(ANSWER);

  expect(stack.sim.refusals()).toEqual([]);
  expect(stack.generations()).toHaveLength(3);
  expect(stack.generations()[2].raw).toContain("this model has no web search");
  stack.expectReasoningKept();
});

test.each(UPSTREAMS)(
  "Claude Code's subagent stays on the model when asked for a small one, on %s",
  async (upstream, model) => {
    const agent = await claude(stack, model);
    const task = {
      description: "Look",
      prompt: "Look around.",
      subagent_type: "Explore",
      model: "haiku",
      run_in_background: false,
    };
    stack.sim.script(steps(call("Agent", task), say("Nur eine Datei."), say(ANSWER)));
    expect(await agent.ask(TASK)).toBe(ANSWER);

    stack.expectRequests(3, upstream);
    expect(stack.received().map((body) => body.model)).toEqual([model, model, model]);
    expect(stack.generations()[2].raw).toContain("Nur eine Datei.");
  },
);

test("Claude Code discovers the gateway's Claude models", async () => {
  const agent = await claude(stack, MODELS.responses);
  stack.sim.script(steps(say(ANSWER)));
  await agent.ask(TASK);
  expect(stack.seen.http).toEqual(["GET /v1/models 200", "POST /v1/messages 200"]);
  expect(agent.read("../home/.claude/cache/gateway-models.json")).toContain(MODELS.messages);
});

test.each(UPSTREAMS)("Claude Code's /context counts tokens without generating, on %s", async (upstream, model) => {
  const agent = await claude(stack, model);
  expect(await agent.ask("/context")).toContain(model);
  stack.expectRequests(0, upstream);
  expect(stack.seen.http).toContain("POST /v1/messages/count_tokens 200");
});
