import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { useSimulator } from "./support.ts";

const sim = useSimulator();
const apiKey = "test-key";
const question = "Weather in Zürich?";
const schema = {
  type: "object",
  properties: { city: { type: "string" } },
  required: ["city"],
  additionalProperties: false,
};
const weather = (input) => `sun in ${input.city}`;

/** Each loop runs until the model stops calling tools, and returns its last text. */
const loops = {
  async chat(model, stream, prefix = "") {
    const client = new OpenAI({ apiKey, baseURL: `${sim.url}${prefix}/v1` });
    const messages = [{ role: "user", content: question }];
    for (;;) {
      const body = {
        model,
        messages,
        tools: [{ type: "function", function: { name: "weather", parameters: schema } }],
      };
      const completion = await (stream
        ? client.chat.completions.stream(body).finalChatCompletion()
        : client.chat.completions.create(body));
      const { message } = completion.choices[0];
      if (!message.tool_calls?.length) return JSON.stringify(message.content);
      messages.push(message);
      for (const call of message.tool_calls)
        messages.push({ role: "tool", tool_call_id: call.id, content: weather(JSON.parse(call.function.arguments)) });
    }
  },
  async responses(model, stream) {
    const client = new OpenAI({ apiKey, baseURL: `${sim.url}/v1` });
    const input = [{ role: "user", content: question }];
    for (;;) {
      const body = {
        model,
        input,
        store: false,
        reasoning: { summary: "auto" },
        tools: [{ type: "function", name: "weather", parameters: schema, strict: true }],
      };
      const response = await (stream ? client.responses.stream(body).finalResponse() : client.responses.create(body));
      const calls = response.output.filter(({ type }) => type === "function_call");
      if (calls.length === 0) return response.output.at(-1).content[0].text;
      input.push(...response.output);
      for (const call of calls)
        input.push({
          type: "function_call_output",
          call_id: call.call_id,
          output: weather(JSON.parse(call.arguments)),
        });
    }
  },
  async messages(model, stream) {
    const client = new Anthropic({ apiKey, baseURL: sim.url });
    const messages = [{ role: "user", content: question }];
    const thinking = model.includes("4-5")
      ? { type: "enabled", budget_tokens: 1024 }
      : { type: "adaptive", display: "summarized" };
    for (;;) {
      const body = { model, messages, thinking, max_tokens: 2000, tools: [{ name: "weather", input_schema: schema }] };
      const { content } = await (stream ? client.messages.stream(body).finalMessage() : client.messages.create(body));
      const calls = content.filter(({ type }) => type === "tool_use");
      if (calls.length === 0) return content.at(-1).text;
      const results = calls.map((call) => ({
        type: "tool_result",
        tool_use_id: call.id,
        content: weather(call.input),
      }));
      messages.push({ role: "assistant", content }, { role: "user", content: results });
    }
  },
  async gemini(model, stream) {
    const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: sim.url } });
    const config = {
      thinkingConfig: { includeThoughts: true },
      tools: [{ functionDeclarations: [{ name: "weather", parametersJsonSchema: schema }] }],
    };
    const chat = client.chats.create({ model, config });
    for (let message = question; ; ) {
      const parts = [];
      for await (const chunk of stream
        ? await chat.sendMessageStream({ message })
        : [await chat.sendMessage({ message })]) {
        parts.push(...chunk.candidates[0].content.parts);
      }
      const calls = parts.flatMap(({ functionCall }) => functionCall ?? []);
      if (calls.length === 0) return parts.map(({ text, thought }) => (thought ? "" : text)).join("");
      message = calls.map(({ id, name, args }) => ({
        functionResponse: { id, name, response: { output: weather(args) } },
      }));
    }
  },
};

function expectFinishedLoop(text, signatures) {
  expect(sim.refusals()).toEqual([]);
  expect(text).toContain("sun in Zürich · sun in 東京 · sun in São Paulo 🌦");
  expect(sim.requests).toHaveLength(3);
  const [first, second, third] = sim.requests;
  expect(third.replayed).toEqual([...first.signatures, ...second.signatures]);
  expect(third.replayed).toHaveLength(signatures);
}

describe.each([false, true])("a vendor's SDK finishes the tool loop (streamed: %s)", (stream) => {
  test.each([
    ["chat", "gpt-4o", 0],
    ["chat", "gpt-5-mini", 0],
    ["responses", "gpt-5.6-terra", 2],
    ["messages", "claude-haiku-4-5", 1],
    ["messages", "claude-sonnet-5", 2],
    ["messages", "claude-opus-5-6", 2],
    ["gemini", "gemini-2.5-flash", 2],
    ["gemini", "gemini-3.8-flash", 2],
    ["gemini", "gemini-4-neon", 2],
  ])("%s on %s", async (format, model, signatures) => {
    expectFinishedLoop(await loops[format](model, stream), signatures);
  });
});

test.each([
  ["deepseek", "deepseek-v4-flash", "reasoning_content", 0],
  ["openrouter", "qwen/qwen3", "reasoning_details", 2],
  ["vllm", "Qwen/Qwen3-32B", "reasoning", 0],
  ["ollama", "qwen3:8b", "reasoning", 0],
  ["llamacpp", "qwen3-8b.gguf", "reasoning_content", 0],
  ["groq", "openai/gpt-oss-120b", "reasoning", 0],
  ["mistral", "magistral-medium-latest", "content.0.thinking", 0],
])("the %s dialect finishes the loop, and shows its reasoning", async (dialect, model, field, signatures) => {
  expectFinishedLoop(await loops.chat(model, false, `/${dialect}`), signatures);
  expect(sim.requests[0].reply).toHaveProperty(`choices.0.message.${field}`);
});

test("a stream cut into single bytes still parses", async () => {
  sim.inject({ type: "pace", bytes: 1 }, { times: 3 });
  expectFinishedLoop(await loops.messages("claude-sonnet-5", true), 2);
});
