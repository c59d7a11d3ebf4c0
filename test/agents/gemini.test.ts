import { expect, test } from "vitest";
import { gemini } from "./support/clis.ts";
import { ANSWER, call, SEARCH, SOURCE, say, steps } from "./support/model.ts";
import { SCHEMA_UPSTREAMS, UPSTREAMS, useWatchedGateway, withVllm } from "./support/stack.ts";
import { AFTER, BEFORE, TASK } from "./support/workspace.ts";

const stack = useWatchedGateway(withVllm);

const file_path = "greeting.txt";
const replace = (old_string) =>
  call("replace", { file_path, instruction: "Translate.", old_string, new_string: AFTER });
const modelsAsked = () => new Set(stack.seen.settled.map(({ entry }) => entry.modelAsked));

test.each(UPSTREAMS)("Gemini CLI edits a file and takes a second prompt, on %s", async (upstream, model) => {
  const agent = await gemini(stack, model);
  stack.sim.script(
    steps(
      [say("Je regarde."), call("read_file", { file_path }), call("list_directory", { dir_path: "." })],
      replace(BEFORE),
      say(ANSWER),
      say("De rien."),
    ),
  );
  expect(await agent.ask(TASK)).toBe(ANSWER);
  expect(agent.read()).toBe(AFTER);
  stack.expectReasoningKept();
  expect(await agent.askAgain("Merci.")).toBe("De rien.");

  stack.expectRequests(4, upstream);
  // A resumed session has lost its signatures. The gateway remembers those of the replies that it translated.
  expect(JSON.stringify(stack.received()[3])).not.toContain("ZGdtbj");
  if (upstream !== "gemini") stack.expectReasoningKept();
});

test.each(UPSTREAMS.slice(1))("Gemini CLI's web search stays on the model, on %s", async (upstream, model) => {
  const agent = await gemini(stack, model);
  stack.sim.script(steps(call("google_web_search", { query: "greetings" }), SEARCH, say(ANSWER)));
  expect(await agent.ask("How do they greet in Bavaria?")).toBe(ANSWER);

  stack.expectRequests(3, upstream);
  expect(modelsAsked()).toEqual(new Set([model]));
  const [first, searching, last] = stack.generations();
  expect(searching.usage.searches).toBe(1);
  expect(last.raw).toContain(SOURCE.url);
  stack.expectReasoningKept([first, last]);
});

test.each(SCHEMA_UPSTREAMS)("Gemini CLI's router and subagent stay on the model, on %s", async (upstream, model) => {
  const agent = await gemini(stack, model);
  stack.sim.script(
    steps(
      say('{"complexity_reasoning":"Simple.","complexity_score":10}'),
      call("invoke_agent", { agent_name: "cli_help", prompt: "What is a setting?" }),
      call("complete_task", { report: { answer: "Eine Einstellung.", sources: [] } }),
      say(ANSWER),
    ),
  );
  expect(await agent.ask(TASK, "--model", "auto")).toBe(ANSWER);

  stack.expectRequests(4, upstream);
  expect(modelsAsked()).toEqual(new Set([model]));
  expect(stack.received()[0].generationConfig.responseJsonSchema).toBeDefined();
  expect(stack.generations()[3].raw).toContain("Eine Einstellung.");
});
