// One conversation through each vendor's own SDK, used as its documentation shows and with its strict stream helper.
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { ADMIN_KEY } from "./gateway.ts";

export const WEATHER = {
  name: "get_weather",
  description: "The weather in a city",
  schema: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export interface ConversationOptions {
  /** Asked for on each request, so that the gateway can restart between turns. */
  url: () => string;
  model: string;
  stream?: boolean;
  key?: string;
  system?: string;
  tools?: (typeof WEATHER)[];
  /** Asks for reasoning, and to see it. On by default. */
  reasoning?: boolean;
  /** Further request members, in the client's own format. */
  extra?: object;
}

export interface Answer {
  text: string;
  reasoning: string;
  calls: { id: string; name: string; input: unknown }[];
}

export interface Conversation {
  /** In the client's own format. Tests may edit it. */
  history: object[];
  ask(text: string): Promise<Answer>;
  /** Sends the calls' results, and then any further history items. */
  answer(calls: Answer["calls"], result: (call: Answer["calls"][0]) => string, ...more: object[]): Promise<Answer>;
}

export const openai = (url: string, key = ADMIN_KEY) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 });
export const anthropic = (url: string, key = ADMIN_KEY) => new Anthropic({ baseURL: url, apiKey: key, maxRetries: 0 });
export const google = (url: string, key = ADMIN_KEY) => new GoogleGenAI({ apiKey: key, httpOptions: { baseUrl: url } });

const textIn = (list, field: string) => list.map((item) => item[field] ?? "").join("");

function conversation(history, next, user, results): Conversation {
  const after = (...items) => {
    history.push(...items);
    return next();
  };
  return {
    history,
    ask: (text) => after(user(text)),
    answer: (calls, result, ...more) => after(...results(calls, result), ...more),
  };
}

function chat({ url, model, stream, key, system, tools, reasoning = true, extra }: ConversationOptions) {
  const messages = system ? [{ role: "system", content: system }] : [];
  const next = async () => {
    const { completions } = openai(url(), key).chat;
    const body = {
      model,
      messages,
      tools: tools?.map(({ schema, ...tool }) => ({ type: "function", function: { ...tool, parameters: schema } })),
      reasoning_effort: reasoning ? "high" : undefined,
      ...extra,
    };
    let thought = "";
    const onChunk = ({ choices }) => {
      thought += choices[0]?.delta.reasoning_content ?? "";
    };
    const { choices } = await (stream
      ? completions.stream(body).on("chunk", onChunk).finalChatCompletion()
      : completions.create(body));
    const { message } = choices[0];
    // The stream helper keeps only the last delta of a field that it does not know.
    if (thought) message.reasoning_content = thought;
    messages.push(message);
    const calls = (message.tool_calls ?? []).map(({ id, function: f }) => ({
      id,
      name: f.name,
      input: JSON.parse(f.arguments),
    }));
    return { text: message.content ?? "", reasoning: message.reasoning_content ?? "", calls };
  };
  const results = (calls, result) =>
    calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: result(call) }));
  return conversation(messages, next, (content) => ({ role: "user", content }), results);
}

function responses({ url, model, stream, key, system, tools, reasoning = true, extra }: ConversationOptions) {
  const input = [];
  const next = async () => {
    const client = openai(url(), key).responses;
    const body = {
      model,
      input,
      store: false,
      instructions: system,
      tools: tools?.map(({ schema, ...tool }) => ({ type: "function", ...tool, parameters: schema, strict: false })),
      reasoning: reasoning ? { effort: "high", summary: "auto" } : undefined,
      ...extra,
    };
    const { output } = await (stream ? client.stream(body).finalResponse() : client.create(body));
    // The stream helper adds these, and OpenAI refuses them.
    input.push(...JSON.parse(JSON.stringify(output, (name, value) => (name.startsWith("parsed") ? undefined : value))));
    const of = (type) => output.filter((item) => item.type === type);
    return {
      text: textIn(
        of("message").flatMap((item) => item.content),
        "text",
      ),
      reasoning: textIn(
        of("reasoning").flatMap((item) => item.summary),
        "text",
      ),
      calls: of("function_call").map((call) => ({
        id: call.call_id,
        name: call.name,
        input: JSON.parse(call.arguments),
      })),
    };
  };
  const results = (calls, result) =>
    calls.map((call) => ({ type: "function_call_output", call_id: call.id, output: result(call) }));
  return conversation(input, next, (content) => ({ role: "user", content }), results);
}

function messages({ url, model, stream, key, system, tools, reasoning = true, extra }: ConversationOptions) {
  const history = [];
  const next = async () => {
    const client = anthropic(url(), key).messages;
    const body = {
      model,
      max_tokens: 8000,
      system,
      messages: history,
      tools: tools?.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })),
      thinking: reasoning ? { type: "adaptive", display: "summarized" } : undefined,
      ...extra,
    };
    const { content } = await (stream ? client.stream(body).finalMessage() : client.create(body));
    history.push({ role: "assistant", content });
    const calls = content.filter(({ type }) => type === "tool_use").map(({ id, name, input }) => ({ id, name, input }));
    return { text: textIn(content, "text"), reasoning: textIn(content, "thinking"), calls };
  };
  const results = (calls, result) => [
    {
      role: "user",
      content: calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: result(call) })),
    },
  ];
  return conversation(history, next, (content) => ({ role: "user", content }), results);
}

function gemini({ url, model, stream, key, system, tools, reasoning = true, extra }: ConversationOptions) {
  const contents = [];
  const next = async () => {
    const { models } = google(url(), key);
    const functionDeclarations = tools?.map(({ schema, ...tool }) => ({ ...tool, parametersJsonSchema: schema }));
    const config = {
      systemInstruction: system,
      tools: tools && [{ functionDeclarations }],
      thinkingConfig: reasoning ? { includeThoughts: true, thinkingLevel: "HIGH" } : undefined,
      ...extra,
    };
    const request = { model, contents, config };
    const parts = [];
    // As in the SDK's own chats, each chunk is a content of the history.
    for await (const chunk of stream
      ? await models.generateContentStream(request)
      : [await models.generateContent(request)]) {
      const { content } = chunk.candidates[0];
      contents.push(content);
      parts.push(...content.parts);
    }
    return {
      text: textIn(
        parts.filter((part) => !part.thought),
        "text",
      ),
      reasoning: textIn(
        parts.filter((part) => part.thought),
        "text",
      ),
      calls: parts.flatMap(({ functionCall: call }) =>
        call ? { id: call.id, name: call.name, input: call.args } : [],
      ),
    };
  };
  const results = (calls, result) => [
    {
      role: "user",
      parts: calls.map((call) => ({
        functionResponse: { id: call.id, name: call.name, response: { output: result(call) } },
      })),
    },
  ];
  return conversation(contents, next, (text) => ({ role: "user", parts: [{ text }] }), results);
}

export const CONVERSATIONS = { chat, responses, messages, gemini };
