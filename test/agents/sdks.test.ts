import { createOpenAI } from "@ai-sdk/openai";
import { Agent, tool as agentTool, OpenAIProvider, Runner } from "@openai/agents";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import * as z from "zod";
import { ADMIN_KEY } from "../support/gateway.ts";
import { ANSWER, call, say, steps } from "./support/model.ts";
import { SCHEMA_UPSTREAMS, UPSTREAMS, useWatchedGateway, withVllm } from "./support/stack.ts";

const stack = useWatchedGateway(withVllm);

const QUESTION = "天气怎么样？";
const REPORT = { city: "Zürich", celsius: 21, warnings: ["föhn"] };
const reportSchema = z.object({ city: z.string(), celsius: z.number(), warnings: z.array(z.string()) });
const place = z.object({ city: z.string() });
const weather = { description: "The weather in a city.", execute: async ({ city }) => `${city}: 21 °C` };
const lookUp = (city) => call("weather", { city });

const agentsSdk = (useResponses) => async (model, stream, outputType?) => {
  const modelProvider = new OpenAIProvider({ baseURL: `${stack.url}/v1`, apiKey: ADMIN_KEY, useResponses });
  const tools = [agentTool({ name: "weather", parameters: place, ...weather })];
  const agent = new Agent({
    name: "Forecaster",
    instructions: "Sé breve.",
    model,
    tools,
    outputType,
    modelSettings: { reasoning: { effort: "low" } },
  });
  const result = await new Runner({ modelProvider, tracingDisabled: true }).run(agent, QUESTION, { stream });
  if (stream) for await (const _event of result);
  return result.finalOutput;
};

const aiSdk = (mode) => async (model, stream, schema?) => {
  const result = await (stream ? streamText : generateText)({
    model: createOpenAI({ baseURL: `${stack.url}/v1`, apiKey: ADMIN_KEY })[mode](model),
    system: "Sé breve.",
    prompt: QUESTION,
    tools: { weather: tool({ inputSchema: place, ...weather }) },
    output: schema && Output.object({ schema }),
    providerOptions: { openai: { reasoningEffort: "low" } },
    stopWhen: stepCountIs(5),
  });
  return schema ? result.output : result.text;
};

describe.each([
  ["the OpenAI Agents SDK on Responses", agentsSdk(true)],
  ["the OpenAI Agents SDK on Chat", agentsSdk(false)],
  ["the AI SDK on Responses", aiSdk("responses")],
  ["the AI SDK on Chat", aiSdk("chat")],
])("%s", (_name, run) => {
  describe.each([false, true])("streamed: %s", (stream) => {
    test.each(UPSTREAMS)("finishes a tool loop, on %s", async (upstream, model) => {
      stack.sim.script(steps([say("Un instant."), lookUp("東京"), lookUp("Zürich")], lookUp("São Paulo"), say(ANSWER)));
      expect(await run(model, stream)).toBe(ANSWER);
      stack.expectRequests(3, upstream);
      stack.expectReasoningKept();
      for (const city of ["東京", "Zürich", "São Paulo"])
        expect(stack.generations()[2].raw).toContain(`${city}: 21 °C`);
    });

    test.each(SCHEMA_UPSTREAMS)("gets a structured output after a tool, on %s", async (upstream, model) => {
      const report = (view) => say(view.outputSchema?.properties?.celsius ? JSON.stringify(REPORT) : "No schema.")();
      stack.sim.script(steps(lookUp("Zürich"), report));
      expect(await run(model, stream, reportSchema)).toEqual(REPORT);
      stack.expectRequests(2, upstream);
    });
  });
});

test("the AI SDK's default mode names earlier items instead of sending them", async () => {
  stack.sim.script(steps(lookUp("Zürich"), say(ANSWER)));
  const sent = vi.spyOn(globalThis, "fetch");
  await aiSdk("responses")(UPSTREAMS[2][1], false);
  expect(sent.mock.calls[1][1].body).toContain("item_reference");
  sent.mockRestore();
});
