import { describe, expect, test } from "vitest";
import { codex } from "./support/clis.ts";
import { ANSWER, call, codexShell, SEARCH, say, steps } from "./support/model.ts";
import { servedAs, UPSTREAMS, useWatchedGateway } from "./support/stack.ts";
import { AFTER, PATCH, TASK } from "./support/workspace.ts";

const TRANSPORTS = [
  ["HTTP", ["model_providers.dragoman.supports_websockets=false"]],
  ["WebSocket", []],
];

describe.each(TRANSPORTS)("Codex over %s", (transport, overrides) => {
  const expectTransport = ({ seen }, count) =>
    expect(seen.http.filter((line) => line.includes("/responses"))).toHaveLength(transport === "HTTP" ? count : 0);

  describe("on a model under its own name", () => {
    const stack = useWatchedGateway();

    // GPT-5.4 stands for OpenAI here, because Codex gives later ones other tools.
    test.each(UPSTREAMS.with(1, ["responses", "gpt-5.4"]))(
      "patches a file and takes a second prompt, on %s",
      async (upstream, model) => {
        const agent = await codex(stack, model, ...overrides);
        stack.sim.script(
          steps(
            [say("Je regarde."), call("exec_command", { cmd: "cat greeting.txt" }), call("get_goal", {})],
            call("apply_patch", PATCH),
            say(ANSWER),
            say("De rien."),
          ),
        );
        expect(await agent.ask(TASK)).toEqual({ answer: ANSWER, errors: [] });
        expect(agent.read()).toBe(AFTER);
        expect(await agent.askAgain("Merci.")).toEqual({ answer: "De rien.", errors: [] });

        stack.expectRequests(4, upstream);
        stack.expectReasoningKept();
        expectTransport(stack, 4);
        const { raw } = stack.generations()[1];
        expect(raw).toContain("Hello, world");
        expect(raw).toContain("remainingTokens");
      },
    );
  });

  describe("on a model named as one that it has its own tools for", () => {
    const stack = useWatchedGateway(() => ({
      models: {
        ...servedAs((upstream) => `gpt-5.6-terra-${upstream}`)().models,
        ...servedAs((upstream) => `gpt-5.5-${upstream}`)().models,
      },
    }));

    test.each(UPSTREAMS)("edits through the JavaScript tool of additional_tools, on %s", async (upstream) => {
      const agent = await codex(stack, `gpt-5.6-terra-${upstream}`, ...overrides);
      stack.sim.script(steps(call("exec", `await tools.apply_patch(${JSON.stringify(PATCH)});`), say(ANSWER)));
      expect(await agent.ask(TASK)).toEqual({ answer: ANSWER, errors: [] });
      expect(agent.read()).toBe(AFTER);

      stack.expectRequests(2, upstream);
      stack.expectReasoningKept();
      expectTransport(stack, 2);
      expect(stack.received()[0].input.map(({ type }) => type)).toContain("additional_tools");
    });

    test.each(UPSTREAMS)("finds a deferred tool and calls it, on %s", async (upstream) => {
      const agent = await codex(stack, `gpt-5.5-${upstream}`, ...overrides);
      stack.sim.script(
        steps(
          call("tool_search", { query: "close_agent" }),
          call("close_agent", { target: "nobody" }),
          call("apply_patch", PATCH),
          say(ANSWER),
        ),
      );
      expect(await agent.ask(TASK)).toEqual({ answer: ANSWER, errors: [] });
      expect(agent.read()).toBe(AFTER);

      stack.expectRequests(4, upstream);
      stack.expectReasoningKeptPastToolSearch(1);
      expect(stack.received()[1].input.map(({ type }) => type)).toContain("tool_search_output");
      expect(stack.generations()[2].raw).toContain("invalid agent id");
    });
  });
});

describe("Codex", () => {
  const stack = useWatchedGateway(() => ({
    models: {
      ...servedAs((upstream) => `gpt-6.3-astra-${upstream}`)().models,
      ...servedAs((_, model) => model)().models,
    },
  }));

  test.each(UPSTREAMS)("hands a task to a subagent and hears back, on %s", async (upstream) => {
    const agent = await codex(stack, `gpt-6.3-astra-${upstream}`);
    const spawn = call("spawn_agent", { task_name: "look", message: "Sieh dich um.", fork_turns: "none" });
    const main = steps(spawn, call("wait_agent", { timeout_ms: 60_000 }), say(ANSWER));
    stack.sim.script((view) => (view.turns.some(({ text }) => text.includes(TASK)) ? main(view) : "Nur eine Datei."));
    expect(await agent.ask(TASK)).toEqual({ answer: ANSWER, errors: [] });

    stack.expectRequests(4, upstream);
    const own = stack.generations().filter(({ raw }) => raw.includes(TASK));
    expect(stack.generations().find((request) => !own.includes(request)).raw).toContain("Sieh dich um.");
    expect(own[2].raw).toContain("Nur eine Datei.");
    stack.expectReasoningKept(own);
  });

  test.each(UPSTREAMS.slice(2))("searches the live web and carries on, on %s", async (upstream, model) => {
    const agent = await codex(stack, model, 'web_search="live"');
    stack.sim.script(steps([...SEARCH, codexShell("ls")], say(ANSWER)));
    expect(await agent.ask("How do they greet in Bavaria?")).toEqual({ answer: ANSWER, errors: [] });

    stack.expectRequests(2, upstream);
    stack.expectReasoningKept();
    expect(stack.generations()[0].usage.searches).toBe(1);
  });
});
