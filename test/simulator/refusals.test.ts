import { describe, expect, test } from "vitest";
import { assistant, chat, claude, gemini, modelParts, objectOf, responses, user, userParts } from "./requests.ts";
import { useSimulator } from "./support.ts";

const sim = useSimulator();

function refuses(cases) {
  test.each(cases)("%s", async (words, request, status = 400) => {
    const response = await sim.send(...request);
    const body = await response.json();
    expect((body.error ?? body).message).toContain(words);
    expect(response.status).toBe(status);
    expect(sim.refusals()).toHaveLength(1);
  });
}

describe("Anthropic refuses", () => {
  const tool = { name: "f", input_schema: objectOf({}) };
  const use = { type: "tool_use", id: "a", name: "f", input: {} };
  const result = { type: "tool_result", tool_use_id: "a", content: "ok" };
  const text = (words, ttl) => ({ type: "text", text: words, cache_control: ttl && { type: "ephemeral", ttl } });
  const after = (...messages) => claude({ messages: [user("Hi"), ...messages] });
  const strict = (schema, model = "claude-sonnet-5") =>
    claude({ model, output_config: { format: { type: "json_schema", schema } } });
  const budget = { type: "enabled", budget_tokens: 1024 };
  refuses([
    ["invalid x-api-key", claude({}, { "x-api-key": "other" }), 401],
    ["anthropic-version", claude({}, { "anthropic-version": "" })],
    ["max_tokens: Field required", claude({ max_tokens: undefined })],
    ["seed: Extra inputs are not permitted", claude({ seed: 1 })],
    ["messages.0.content.0.id: Extra inputs", claude({ messages: [user([{ ...text("a"), id: "x" }])] })],
    ["context_management: Extra inputs", claude({ context_management: {} })],
    ["Unexpected value(s) `nope`", claude({}, { "anthropic-beta": "nope" })],
    ["temperature: Extra inputs", claude({ temperature: 1 }, { "anthropic-version": "2026-10-21" })],
    ["128001 > 128000", claude({ max_tokens: 128_001 })],
    ["max_tokens: 0 cannot", claude({ max_tokens: 0, stream: true })],
    ["deprecated for this model", claude({ model: "claude-opus-4-7", top_k: 5 })],
    ["less than or equal to 1", claude({ temperature: 1.5 })],
    ["cannot both be specified", claude({ model: "claude-haiku-4-5-20251001", temperature: 1, top_p: 1 })],
    ["stop sequence must contain", claude({ stop_sequences: ["\n"] })],
    ["no low surrogate", claude({ messages: [user("\ud83d")] })],
    ["must have non-empty content", claude({ messages: [user("")] })],
    ["non-whitespace text", claude({ system: " " })],
    ["does not support assistant message prefill", after(assistant("So"))],
    ["role 'system' is not supported", after({ role: "system", content: "Be brief" })],
    [
      "must precede an 'assistant'",
      claude({ model: "claude-opus-5", messages: [user("a"), { role: "system", content: "b" }, user("c")] }),
    ],
    [
      "does not match the provided media type",
      claude({
        messages: [user([{ type: "image", source: { type: "base64", media_type: "image/png", data: "/9j/AAAA" } }])],
      }),
    ],
    [
      "File not found",
      claude({ messages: [user([{ type: "document", source: { type: "file", file_id: "file_x" } }])] }),
      404,
    ],
    ["String should match pattern", claude({ tools: [{ ...tool, name: "a.b" }] })],
    ["Tool names must be unique", claude({ tools: [tool, tool] })],
    ["at the top level", claude({ tools: [{ name: "f", input_schema: objectOf({}, { anyOf: [] }) }] })],
    ["Property keys should match", claude({ tools: [{ name: "f", input_schema: objectOf({ "a b": {} }) }] })],
    ["JSON schema is invalid", claude({ tools: [{ name: "f", input_schema: objectOf({ a: { type: "STRING" } }) }] })],
    ["cannot be deferred", claude({ tools: [{ ...tool, defer_loading: true }] })],
    ["ids must be unique", after(assistant([use, use]), user([result]))],
    ["without `tool_result` blocks immediately after", after(assistant([use]), user([text("a"), result]))],
    ["a single result", after(assistant([use]), user([result, result]))],
    ["unexpected `tool_use_id`", after(assistant("a"), user([result]))],
    [
      "are not supported for this model",
      claude({ model: "claude-opus-5-6", tools: [tool], tool_choice: { type: "any" } }),
    ],
    ["forces tool use", claude({ thinking: budget, tools: [tool], tool_choice: { type: "any" } })],
    ['"thinking.type.enabled" is not supported', claude({ model: "claude-sonnet-5", thinking: budget })],
    ["adaptive thinking is not supported", claude({ model: "claude-haiku-4-5", thinking: { type: "adaptive" } })],
    ["Supported levels: high, low, max, medium.", claude({ output_config: { effort: "xhigh" } })],
    [
      "at effort 'max'",
      claude({ model: "claude-opus-5", thinking: { type: "disabled" }, output_config: { effort: "max" } }),
    ],
    ["must be greater than `thinking.budget_tokens`", claude({ thinking: budget, max_tokens: 1024 })],
    ["may only be set to 1", claude({ thinking: budget, temperature: 0.5 })],
    ["display: Extra inputs", claude({ thinking: { type: "disabled", display: "omitted" } })],
    ["block_binding: Extra inputs", claude({ thinking: { type: "adaptive", block_binding: {} } })],
    [
      "Invalid `signature` in `thinking` block",
      after(assistant([{ type: "thinking", thinking: "a", signature: "" }]), user("b")),
    ],
    [
      "Found 5",
      claude({ system: [..."abcd"].map((letter) => text(letter, "5m")), cache_control: { type: "ephemeral" } }),
    ],
    ["must not come after", claude({ system: [text("a", "5m"), text("b", "1h")] })],
    ["top-level ttl must match", claude({ messages: [user([text("a", "1h")])], cache_control: { type: "ephemeral" } })],
    ["explicitly set to false", strict({ type: "object" })],
    ["Circular reference", strict(objectOf({ next: { $ref: "#" } }))],
    ["'minimum' is not supported", strict(objectOf({ n: { type: "number", minimum: 1 } }))],
    ["'nullable' is not supported", strict(objectOf({ n: { type: "number", nullable: true } }), "claude-opus-5-6")],
    [
      "Too many strict tools",
      claude({ tools: Array.from({ length: 21 }, (_, n) => ({ ...tool, name: `f${n}`, strict: true })) }),
    ],
  ]);
});

describe("OpenAI and compatible servers refuse", () => {
  const tools = [{ type: "function", function: { name: "f" } }];
  const calling = (id) => ({
    role: "assistant",
    tool_calls: [{ id, type: "function", function: { name: "f", arguments: "{}" } }],
  });
  const answered = (id) => [user("Hi"), calling(id), { role: "tool", tool_call_id: id, content: "ok" }];
  const call = { type: "function_call", call_id: "a", name: "f", arguments: "{}" };
  const output = { type: "function_call_output", call_id: "a", output: "ok" };
  const strict = (parameters) => responses({ tools: [{ type: "function", name: "f", strict: true, parameters }] });
  refuses([
    ["Unknown parameter: 'top_k'", chat({ top_k: 1 })],
    ["Use 'max_completion_tokens' instead", chat({ model: "o3", max_tokens: 10 })],
    ["max_tokens is too large", chat({ max_tokens: 20_000 })],
    ["'reasoning_effort' is not supported", chat({ reasoning_effort: "low" })],
    ["does not support 'minimal'", responses({ reasoning: { effort: "minimal" } })],
    ["'temperature' is not supported", responses({ temperature: 0.5 })],
    ["'n' is not supported", chat({ model: "gpt-6-sol", n: 1 })],
    ["'stop' is not supported", chat({ model: "gpt-6-luna", stop: "x" })],
    ["use /v1/responses instead", chat({ model: "gpt-5.4", reasoning_effort: "low", tools })],
    ["only allowed when 'tools'", chat({ tool_choice: "auto" })],
    ["only allowed when 'stream'", chat({ stream_options: { include_usage: true } })],
    ["must contain the word 'json'", chat({ response_format: { type: "json_object" } })],
    ["did not have response messages: a", chat({ messages: [user("Hi"), calling("a"), user("And?")] })],
    ["must be a response to a preceeding message", chat({ messages: answered("a").toSpliced(1, 1) })],
    ["string too long", chat({ messages: answered("a".repeat(65)) })],
    ["Unknown parameter: 'input[0].name'", responses({ input: [{ ...user("Hi"), name: "x" }] })],
    ["Expected a value >= 16", responses({ max_output_tokens: 15 })],
    ["Previous response with id 'resp_x' not found", responses({ previous_response_id: "resp_x" })],
    ["No tool output found for function call a", responses({ input: [call] })],
    ["No tool call found for function call output", responses({ input: [output] })],
    ["Item with id 'msg_x' not found", responses({ input: [{ id: "msg_x" }] }), 404],
    ["begins with 'fc'", responses({ input: [{ ...call, id: "toolu_1" }, output] })],
    [
      "could not be verified",
      responses({ input: [{ type: "reasoning", summary: [], encrypted_content: "abc" }, assistant("a")] }),
    ],
    ["Invalid value: 'input_text'", responses({ input: [assistant([{ type: "input_text", text: "a" }])] })],
    ["Files [file-x] were not found", responses({ input: [user([{ type: "input_file", file_id: "file-x" }])] }), 404],
    ["Saved prompts", responses({ prompt: { id: "p" } })],
    ["'additionalProperties' is required", strict({ type: "object" })],
    ["Missing 'a'", strict(objectOf({ a: { type: "string" } }, { required: [] }))],
    ["'allOf' is not permitted", strict(objectOf({ a: { allOf: [] } }))],
    ["must be passed back", chat({ messages: answered("a") }, "/deepseek")],
    ["with a length of 9", chat({ messages: answered("call_1") }, "/mistral")],
    ["body.seed: Extra inputs", chat({ seed: 1 }, "/mistral"), 422],
    [
      "'reasoning_content' is unsupported",
      chat({ messages: [{ ...assistant("a"), reasoning_content: "b" }] }, "/groq"),
    ],
  ]);
});

describe("Gemini refuses", () => {
  const call = (id, thoughtSignature = "skip_thought_signature_validator") => ({
    functionCall: { id, name: "f" },
    thoughtSignature,
  });
  const answer = (id, response = {}) => ({ functionResponse: { id, name: "f", response } });
  const after = (contents, model) => gemini({ model, contents: [userParts({ text: "Hi" }), ...contents] });
  const config = (generationConfig, model) => gemini({ model, generationConfig });
  const declare = (declaration) => gemini({ tools: [{ functionDeclarations: [{ name: "f", ...declaration }] }] });
  const onVertex = "/v1beta1/projects/p/locations/global/publishers/google/models/gemini-4-neon:generateContent";
  const property = (a) => declare({ parameters: { type: "OBJECT", properties: { a } } });
  refuses([
    ["API key not valid", [...gemini(), { "x-goog-api-key": "other" }]],
    [`Unknown name "x" at 'generation_config': Cannot find field.`, config({ x: 1 })],
    ["contents.parts must not be empty", after([userParts()])],
    ["must have one initialized field", after([userParts({ thought: true })])],
    ["valid role", after([{ role: "system", parts: [{ text: "a" }] }])],
    ["ending with a model turn", after([modelParts({ text: "a" })])],
    [
      "function call turn comes immediately after",
      gemini({ contents: [modelParts(call("a")), userParts(answer("a"))] }),
    ],
    [
      "number of function response parts",
      after([modelParts(call("a"), call("b")), userParts(answer("a")), userParts(answer("b"))]),
    ],
    [
      "by id, name and order",
      after([modelParts(call("a"), call("b")), userParts(answer("b"), answer("a"))], "gemini-4-neon"),
    ],
    ["missing a thought_signature", after([modelParts(call("a", "")), userParts(answer("a"))])],
    ["Corrupted thought signature", after([modelParts(call("a", "YWJj")), userParts(answer("a"))])],
    [
      "does not match to a display_name",
      after([modelParts(call("a")), userParts(answer("a", { output: { $ref: "#/x" } }))]),
    ],
    [
      "only one of thinking budget and thinking level",
      config({ thinkingConfig: { thinkingLevel: "low", thinkingBudget: 1 } }),
    ],
    ["Thinking level MINIMAL is not supported", config({ thinking_config: { thinking_level: "minimal" } })],
    ["Budget 0 is invalid", config({ thinkingConfig: { thinkingBudget: 0 } }, "gemini-2.5-pro")],
    ["Penalty is not enabled", config({ presencePenalty: 1 })],
    ["Multiple candidates", config({ candidateCount: 2 }, "gemini-4-argon")],
    ["generation_config.temperature", config({ temperature: 3 })],
    ["must not exceed 5", config({ stopSequences: [..."abcdef"] })],
    ["response mime type", config({ responseJsonSchema: {} })],
    ["Invalid function name", declare({ name: "1f" })],
    ["must not be set when parameters is set", declare({ parameters: {}, parametersJsonSchema: {} })],
    ['Unknown name "const"', property({ const: 1 })],
    ["Proto field is not repeating", property({ type: ["string", "null"] })],
    ["items: missing field", property({ type: "array" })],
    ["only allowed for STRING type", property({ type: "integer", enum: ["1"] })],
    ["Model input cannot be empty", [onVertex, { contents: userParts({ text: "" }) }]],
    ["Thinking budget is not supported", [onVertex, config({ thinkingConfig: { thinkingBudget: 1 } })[1]]],
    ["CachedContent not found", gemini({ cachedContent: "cachedContents/x" }), 403],
    ["permission to access the File x", after([userParts({ fileData: { fileUri: "files/x" } })]), 403],
  ]);
});
