// What the tests of all sixteen pairs share: each format's spelling of a conversation, and a way to send it.
import { FORMATS } from "../../src/conversation/format.ts";
import { ReasoningMemory } from "../../src/translation/recall.ts";
import { PROVIDER_KEY, providersAt, useGateway } from "./gateway.ts";
import { meaningOf, payloadsOf } from "./meaning.ts";
import { WEATHER } from "./sdk-clients.ts";
import { pathOf } from "./stub.ts";

export const PAIRS = FORMATS.flatMap((client) => FORMATS.map((upstream) => [client, upstream]));
export const CROSSINGS = PAIRS.filter(([client, upstream]) => client !== upstream);
export const withStreams = (pairs) => pairs.flatMap((pair) => [false, true].map((stream) => [...pair, stream]));

/** Models that take sampling settings, forced tools, images and documents. */
export const LENIENT = {
  chat: "openai-chat/gpt-4.1",
  responses: "responses-only/gpt-4.1",
  messages: "messages/claude-sonnet-4-6",
  gemini: "gemini/gemini-3.5-flash",
};

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const declared = ({ name, description }) => ({ name, description });

/** `calls` and `results` take lists of `{ id, input }` and `{ id, text }`, and give lists of history entries. */
export const SAY = {
  chat: {
    history: (messages) => ({ messages }),
    user: (content) => ({ role: "user", content }),
    tools: (tools) =>
      tools.map((tool) => ({ type: "function", function: { ...declared(tool), parameters: tool.schema } })),
    calls: (calls, content = null) => [
      {
        role: "assistant",
        content,
        tool_calls: calls.map(({ id, input }) => ({
          id,
          type: "function",
          function: { name: WEATHER.name, arguments: JSON.stringify(input) },
        })),
      },
    ],
    results: (results) => results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
  },
  responses: {
    history: (input) => ({ input, store: false }),
    user: (content) => ({ role: "user", content }),
    tools: (tools) => tools.map((tool) => ({ type: "function", ...declared(tool), parameters: tool.schema })),
    calls: (calls, content?) => [
      ...(content === undefined ? [] : [{ role: "assistant", content }]),
      ...calls.map(({ id, input }) => ({
        type: "function_call",
        call_id: id,
        name: WEATHER.name,
        arguments: JSON.stringify(input),
      })),
    ],
    results: (results) => results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
  },
  messages: {
    history: (messages) => ({ messages }),
    user: (text) => ({ role: "user", content: [{ type: "text", text }] }),
    tools: (tools) => tools.map((tool) => ({ ...declared(tool), input_schema: tool.schema })),
    calls: (calls, text?) => [
      {
        role: "assistant",
        content: [
          ...(text === undefined ? [] : [{ type: "text", text }]),
          ...calls.map(({ id, input }) => ({ type: "tool_use", id, name: WEATHER.name, input })),
        ],
      },
    ],
    results: (results) => [
      {
        role: "user",
        content: results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text })),
      },
    ],
  },
  gemini: {
    history: (contents) => ({ contents }),
    user: (text) => ({ role: "user", parts: [{ text }] }),
    tools: (tools) => [
      { functionDeclarations: tools.map((tool) => ({ ...declared(tool), parametersJsonSchema: tool.schema })) },
    ],
    calls: (calls, text?) => [
      {
        role: "model",
        parts: [
          ...(text === undefined ? [] : [{ text }]),
          ...calls.map(({ id, input }, index) => ({
            functionCall: { id, name: WEATHER.name, args: input },
            ...(index === 0 && { thoughtSignature: "skip_thought_signature_validator" }),
          })),
        ],
      },
    ],
    results: (results) => [
      {
        role: "user",
        parts: results.map(({ id, text }) => ({
          functionResponse: { id, name: WEATHER.name, response: { output: text } },
        })),
      },
    ],
  },
};

/** The members of a request in which the model has made these calls and now gets their results. */
export function toolLoop(format: string, calls: { id: string; input: object; text: unknown }[], remark?: string) {
  const say = SAY[format];
  const history = [say.user("Hello"), ...say.calls(calls, remark), ...say.results(calls)];
  return { ...say.history(history), tools: say.tools([WEATHER]) };
}

/** A whole request: a greeting, unless `members` has a history. */
export function requestOf(format: string, model: string, members: object = {}, stream = false) {
  const say = SAY[format];
  const streaming = { stream: true, stream_options: format === "chat" ? { include_usage: true } : undefined };
  return {
    ...(format !== "gemini" && { model, ...(stream && streaming) }),
    ...(format === "messages" && { max_tokens: 4000 }),
    ...say.history([say.user("Hello")]),
    ...members,
  };
}

/** The usual gateway, with two more providers that speak one of OpenAI's formats each. */
export function usePairs(moreProviders: (simulatorUrl: string) => object = () => ({})) {
  const only = (url, format) => ({ type: "openai", base_url: `${url}/v1`, api_key: PROVIDER_KEY, formats: [format] });
  const stack = useGateway((url) => ({
    log: { level: "error" },
    providers: {
      ...providersAt(url),
      "openai-chat": only(url, "openai_chat_completions"),
      "responses-only": only(url, "openai_responses"),
      ...moreProviders(url),
    },
  }));
  async function send(format: string, model: string, members = {}, { stream = false, headers = {} } = {}) {
    const response = await stack.post(
      pathOf(format, model, stream),
      requestOf(format, model, members, stream),
      headers,
    );
    const text = await response.text();
    const payloads = payloadsOf(text);
    const { status, headers: received } = response;
    const adjusted = received.get("dragoman-adjusted");
    return { status, headers: received, adjusted, raw: text, payloads, ...meaningOf(format, payloads) };
  }
  /** So that only what a client sends back can restore a turn. */
  const forgetReasoning = () => Object.assign(stack.server.gateway, { memory: new ReasoningMemory() });
  return Object.assign(stack, { send, forgetReasoning });
}
