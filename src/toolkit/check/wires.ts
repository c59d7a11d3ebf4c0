// Each format as its documentation describes it. This shares nothing with the codecs, so that it can judge them too.
import type { Format } from "../../conversation/format.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";

export interface Call {
  id: unknown;
  name: unknown;
  /** An object, or its JSON text. */
  input: unknown;
}

export interface Wire {
  /** Below the API's version. */
  route(model: string, stream: boolean): string;
  headers(key: string): Record<string, string>;
  request(model: string, history: unknown[], stream: boolean): JsonObject;
  user(text: string): unknown;
  tools: unknown[];
  toolShape: string;
  resultPath: string;
  text(reply: JsonObject): string;
  /** How the reply ended, unless it ended well. */
  badEnding(reply: JsonObject): unknown;
  calls(reply: JsonObject): Call[];
  /** What a reply adds to the history. */
  echo(reply: JsonObject): unknown[];
  results(calls: Call[], output: string): unknown[];
  resultShape: string;
  delta(event: JsonObject): string;
  terminalEvent: string;
  isTerminal(event: JsonObject, data: string): boolean;
}

/** Room for a model that reasons before it answers. */
const OUTPUT_LIMIT = 4096;
export const TOOL = { name: "lookup_customer", description: "Looks up a customer's order by e-mail address." };
const parameters = { type: "object", properties: { email: { type: "string" } }, required: ["email"] };

const first = (list: unknown) => asObject(asList(list)[0]);
const ofType = (list: unknown, type: string) => asObjects(list).filter((item) => item.type === type);
const joined = (parts: JsonObject[]) => parts.map(({ text }) => asText(text)).join("");
const unless = (ending: unknown, ...good: unknown[]) => (good.includes(ending) ? undefined : (ending ?? "nothing"));
const bearer = (key: string) => ({ authorization: `Bearer ${key}` });
const user = (content: string) => ({ role: "user", content });
const chatMessage = (reply: JsonObject) => asObject(first(reply.choices).message);
const geminiParts = (reply: JsonObject) => asObjects(asObject(first(reply.candidates).content).parts);
const geminiText = (reply: JsonObject) => joined(geminiParts(reply).filter(({ thought }) => !thought));

export const WIRES: Record<Format, Wire> = {
  chat: {
    route: () => "/chat/completions",
    headers: bearer,
    request: (model, messages, stream) => ({ model, messages, stream }),
    user,
    tools: [{ type: "function", function: { ...TOOL, parameters } }],
    toolShape: '{type: "function", function: {name, parameters}}',
    resultPath: "choices[0].message.content",
    text: (reply) => asText(chatMessage(reply).content),
    badEnding: (reply) => unless(first(reply.choices).finish_reason, "stop"),
    calls: (reply) =>
      asObjects(chatMessage(reply).tool_calls).map(({ id, function: called }) => ({
        id,
        name: asObject(called).name,
        input: asText(asObject(called).arguments),
      })),
    echo: (reply) => [chatMessage(reply)],
    results: (calls, content) => calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content })),
    resultShape: 'a message with role "tool" and the call\'s tool_call_id',
    delta: (event) => asText(asObject(first(event.choices).delta).content),
    terminalEvent: "data: [DONE]",
    isTerminal: (_event, data) => data === "[DONE]",
  },
  responses: {
    route: () => "/responses",
    headers: bearer,
    request: (model, input, stream) => ({
      model,
      input,
      stream,
      max_output_tokens: OUTPUT_LIMIT,
      store: false,
    }),
    user,
    tools: [{ type: "function", ...TOOL, parameters }],
    toolShape: '{type: "function", name, parameters}, with nothing nested under "function"',
    resultPath: "output[].content[].text",
    text: (reply) => joined(ofType(reply.output, "message").flatMap(({ content }) => ofType(content, "output_text"))),
    badEnding: (reply) => unless(reply.status, "completed"),
    calls: (reply) =>
      ofType(reply.output, "function_call").map((item) => ({
        id: item.call_id,
        name: item.name,
        input: asText(item.arguments),
      })),
    // With nothing stored, reasoning can go back only with its encrypted content, and no id can be referred to.
    echo: (reply) =>
      asObjects(reply.output).flatMap((item) => {
        if (item.type !== "reasoning") return { ...item, id: undefined };
        return item.encrypted_content ? item : [];
      }),
    results: (calls, output) => calls.map(({ id }) => ({ type: "function_call_output", call_id: id, output })),
    resultShape: "a function_call_output item with the call's call_id",
    delta: (event) => (event.type === "response.output_text.delta" ? asText(event.delta) : ""),
    terminalEvent: "response.completed",
    isTerminal: (event) => event.type === "response.completed",
  },
  messages: {
    route: () => "/messages",
    headers: (key) => ({ "x-api-key": key, "anthropic-version": "2023-06-01" }),
    request: (model, messages, stream) => ({ model, messages, stream, max_tokens: OUTPUT_LIMIT }),
    user,
    tools: [{ ...TOOL, input_schema: parameters }],
    toolShape: "{name, input_schema}",
    resultPath: "content[].text",
    text: (reply) => joined(ofType(reply.content, "text")),
    badEnding: (reply) => unless(reply.stop_reason, "end_turn"),
    calls: (reply) => ofType(reply.content, "tool_use").map(({ id, name, input }) => ({ id, name, input })),
    echo: (reply) => [{ role: "assistant", content: reply.content }],
    results: (calls, content) => [
      { role: "user", content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content })) },
    ],
    resultShape: "a tool_result block with the call's tool_use_id",
    delta: (event) => (event.type === "content_block_delta" ? asText(asObject(event.delta).text) : ""),
    terminalEvent: "message_stop",
    isTerminal: (event) => event.type === "message_stop",
  },
  gemini: {
    route: (model, stream) =>
      `/models/${encodeURI(model)}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    headers: (key) => ({ "x-goog-api-key": key }),
    request: (_model, contents) => ({ contents, generationConfig: { maxOutputTokens: OUTPUT_LIMIT } }),
    user: (text) => ({ role: "user", parts: [{ text }] }),
    tools: [{ functionDeclarations: [{ ...TOOL, parameters }] }],
    toolShape: "{functionDeclarations: [{name, parameters}]}",
    resultPath: "candidates[0].content.parts[].text",
    text: geminiText,
    badEnding: (reply) => unless(first(reply.candidates).finishReason, "STOP"),
    calls: (reply) =>
      asObjects(geminiParts(reply).map((part) => part.functionCall)).map(({ id, name, args }) => ({
        id,
        name,
        input: args,
      })),
    echo: (reply) => [first(reply.candidates).content],
    results: (calls, output) => [
      { role: "user", parts: calls.map(({ id, name }) => ({ functionResponse: { id, name, response: { output } } })) },
    ],
    resultShape: "a functionResponse part with the call's name and id",
    delta: geminiText,
    terminalEvent: "a chunk with finishReason STOP",
    isTerminal: (event) => first(event.candidates).finishReason === "STOP",
  },
};
