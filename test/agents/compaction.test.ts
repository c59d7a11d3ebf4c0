import { describe, expect, test } from "vitest";
import { AS_OPENAI, claude, codex, gemini } from "./support/clis.ts";
import { ANSWER, call, codexShell, say, steps, usingTokens } from "./support/model.ts";
import { servedAs, UPSTREAMS, useWatchedGateway } from "./support/stack.ts";
import { AFTER, TASK } from "./support/workspace.ts";

const OLD = "Ancienne réponse.";
const SUMMARY = "The greeting is still in English.";
const WRITE = `printf '${AFTER}' > greeting.txt`;

const summarise = say(`<summary>${SUMMARY}</summary>`);
const bash = (command) => call("Bash", { command });
const words = (count) => Array.from({ length: count }, (_, index) => `w${10_000 + index}`).join(" ");

/** The gateway knows of a window far below what any agent assumes, so only an agent that was told compacts in time. */
const useWindow = (context_window) =>
  useWatchedGateway(
    servedAs((_, model) => model, { context_window, max_output_tokens: 8000 }),
    { contextWindow: context_window },
  );

/** Claude Code keeps its last signed turn. On pass-through, only the provider's first refusal tells of that edit. */
const keptTurnRefusals = (upstream) => (upstream === "messages" ? [/bound to a different conversation/] : []);

function expectCompacted(stack, agent, summary = SUMMARY) {
  expect(agent.read()).toBe(AFTER);
  const requests = stack.generations();
  expect(requests.at(-1).raw).toContain(summary);
  expect(requests.at(-1).raw).not.toContain(OLD);
  if (requests[0].format !== "chat") expect(requests.at(-1).replayed.slice(-1)).toEqual(requests.at(-2).signatures);
}

describe("when usage nears the window", () => {
  const stack = useWindow(120_000);

  describe.each([false, true])("with WebSocket %s", (webSocket) => {
    test.each(UPSTREAMS)("Codex compacts and finishes, on %s", async (upstream, model) => {
      const agent = await codex(stack, model, `model_providers.dragoman.supports_websockets=${webSocket}`);
      stack.sim.script(
        steps(usingTokens(104_000, say(OLD), codexShell("ls")), summarise, codexShell(WRITE), say(ANSWER)),
      );
      expect((await agent.ask(TASK)).answer).toBe(ANSWER);
      stack.expectRequests(4, upstream);
      expectCompacted(stack, agent);
    });
  });

  test.each(UPSTREAMS)("Codex with its built-in provider has the gateway compact, on %s", async (upstream, model) => {
    const agent = await codex(stack, model, AS_OPENAI, `openai_base_url="${stack.url}/v1"`);
    stack.sim.script(
      steps(usingTokens(104_000, say(OLD), codexShell("ls")), summarise, codexShell(WRITE), say(ANSWER)),
    );
    expect((await agent.ask(TASK)).answer).toBe(ANSWER);
    stack.expectRequests(4, upstream);
    // OpenAI compacts by itself, into an item that only it can read.
    expectCompacted(stack, agent, upstream === "responses" ? '"type":"compaction"' : SUMMARY);
  });

  test.each(UPSTREAMS)("Claude Code compacts and finishes, on %s", async (upstream, model) => {
    const agent = await claude(stack, model);
    stack.sim.script(
      steps([say(OLD), bash("ls")], usingTokens(104_000, bash("ls")), summarise, bash(WRITE), say(ANSWER)),
    );
    expect(await agent.ask(TASK)).toBe(ANSWER);
    stack.expectRequests(5, upstream, keptTurnRefusals(upstream));
    expectCompacted(stack, agent);
  });
});

describe("when the history fills half the window", () => {
  const stack = useWindow(40_000);

  test.each(UPSTREAMS)("Gemini CLI compresses and finishes, on %s", async (upstream, model) => {
    const agent = await gemini(stack, model);
    const file_path = "greeting.txt";
    stack.sim.script(
      steps(
        // Low usage keeps it from compressing inside the loop, which it does on Gemini alone.
        usingTokens(1000, say(OLD), call("read_file", { file_path })),
        say("Lu."),
        summarise,
        summarise,
        call("write_file", { file_path, content: AFTER }),
        say(ANSWER),
      ),
    );
    expect(await agent.ask(words(12_500))).toBe("Lu.");
    expect(await agent.askAgain(TASK)).toBe(ANSWER);
    stack.expectRequests(6, upstream);
    expectCompacted(stack, agent);
  });
});

describe("when the provider refuses a prompt as too long, in its own words", () => {
  // The agents are told the catalog's window, and the simulator has a far smaller one.
  const stack = useWatchedGateway(undefined, { contextWindow: 20_000 });
  const expectOneOverflow = (requests, otherRefusals = []) => {
    expect(stack.sim.refusals()).toHaveLength(1 + otherRefusals.length);
    expect(stack.generations()).toHaveLength(requests + otherRefusals.length);
    expect(stack.received()).toHaveLength(requests);
  };

  test.each(UPSTREAMS)("Claude Code compacts and finishes, on %s", async (upstream, model) => {
    const agent = await claude(stack, model);
    const fill = (count) => [say(words(count)), bash("ls")];
    stack.sim.script(steps([say(OLD), ...fill(4000)], fill(2000), summarise, bash(WRITE), say(ANSWER)));
    expect(await agent.ask(TASK)).toBe(ANSWER);
    expectOneOverflow(6, keptTurnRefusals(upstream));
    expectCompacted(stack, agent);
  });

  describe.each([false, true])("with WebSocket %s", (webSocket) => {
    test.each(UPSTREAMS)("Codex fails the turn, and compacts before the next, on %s", async (_upstream, model) => {
      const agent = await codex(stack, model, `model_providers.dragoman.supports_websockets=${webSocket}`);
      stack.sim.script(
        steps([say(OLD), say(words(12_000)), codexShell("ls")], summarise, codexShell(WRITE), say(ANSWER)),
      );
      expect((await agent.ask(TASK)).errors.join()).toContain("context window");
      expectOneOverflow(2);
      expect((await agent.askAgain("Carry on.")).answer).toBe(ANSWER);
      expectCompacted(stack, agent);
    });
  });
});
