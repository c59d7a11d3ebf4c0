import { enforce, type Rules } from "../refusal.ts";
import { isObject, list } from "../values.ts";
import { type ChatMessage, type ChatRequest, callsOf, openaiFields } from "./chat-request.ts";
import { checkSettings, unknownFile } from "./common.ts";
import type { Dialect } from "./dialects.ts";

export interface PlacedMessage {
  message: ChatMessage;
  index: number;
  request: ChatRequest;
  /** The ids of the calls in the latest message that is not a tool's. */
  asked: Set<string>;
}

const partsOf = ({ content }: ChatMessage) => (Array.isArray(content) ? content : []);

const firstPartyRules: Rules<ChatRequest> = {
  "every field is known": ({ body }) => {
    const param = Object.keys(body).find((name) => !openaiFields.includes(name));
    return param && { message: `Unknown parameter: '${param}'.`, param, code: "unknown_parameter" };
  },
  "tool settings come with tools": ({ body }) => {
    const param = ["tool_choice", "parallel_tool_calls"].find((name) => (body[name] ?? null) !== null);
    return (
      !body.tools?.length &&
      param && {
        message: `Invalid value for '${param}': '${param}' is only allowed when 'tools' are specified.`,
        param,
      }
    );
  },
  "the tool choice is one of OpenAI's": ({ body }) =>
    body.tool_choice === "any" && {
      message: "Invalid value: 'any'. Supported values are: 'none', 'auto', and 'required'.",
      param: "tool_choice",
      code: "invalid_value",
    },
  "stream options come with a stream": ({ body }) =>
    body.stream_options &&
    !body.stream && {
      message: "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
      param: "stream_options",
    },
  "there are at most four stop sequences": ({ body }) =>
    list(body.stop).length > 4 && {
      message: "Invalid 'stop': array too long. Expected an array with maximum length 4.",
      param: "stop",
      code: "array_above_max_length",
    },
  "the output limit is within the model's": ({ model, prompt: { maxTokens = 0 } }) =>
    !model.lenient &&
    maxTokens > model.maxOutput && {
      message: `max_tokens is too large: ${maxTokens}. This model supports at most ${model.maxOutput} completion tokens, whereas you provided ${maxTokens}.`,
      param: "max_tokens",
      code: "invalid_value",
    },
  "tools with reasoning need the Responses API": ({ model, prompt, body }) =>
    model.chatTools &&
    (prompt.reasons || model.chatTools === "never") &&
    body.tools?.some(({ type }) => type === "function") && {
      message: `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. Please use /v1/responses instead.`,
      param: "reasoning_effort",
    },
  "only search models search": ({ body, model }) =>
    Boolean(body.web_search_options) &&
    !model.lenient &&
    !body.model.includes("search") && {
      message: "Web search options not supported with this model.",
      param: "web_search_options",
    },
};

const firstPartyMessageRules: Rules<PlacedMessage> = {
  "a list is not empty": ({ message, index }) => {
    const field = ["content", "tool_calls"].find((name) => Array.isArray(message[name]) && message[name].length === 0);
    const param = `messages[${index}].${field}`;
    return (
      field && {
        message: `Invalid '${param}': empty array. Expected an array with minimum length 1.`,
        param,
        code: "empty_array",
      }
    );
  },
  "only users send media": ({ message, index }) => {
    const allowed =
      { user: /^(text|image_url|input_audio|file)$/, assistant: /^(text|refusal)$/ }[String(message.role)] ?? /^text$/;
    const part = partsOf(message).find(({ type }) => !allowed.test(type));
    return (
      part && {
        message: `Invalid 'messages[${index}]'. Content of type '${part.type}' is not allowed in a message with role '${message.role}'.`,
        param: `messages[${index}]`,
        code: "invalid_value",
      }
    );
  },
  "a file exists": ({ message, request }) =>
    partsOf(message)
      .map(({ file }) => isObject(file) && unknownFile(request.call, file.file_id, "messages"))
      .find(Boolean),
};

const messageRules: Rules<PlacedMessage> = {
  "an assistant message has content or calls": ({ message, index }) =>
    (message.content ?? message.tool_calls ?? message.function_call ?? message.refusal ?? message.audio ?? null) ===
      null && {
      message: "Invalid value for 'content': expected a string, got null.",
      param: `messages.[${index}].content`,
    },
  "calls are answered straight away": ({ message, index, asked, request: { body } }) => {
    if (message.role === "tool" || asked.size === 0) return;
    const open = new Set(asked);
    for (let at = index + 1; open.size > 0 && body.messages[at]?.role === "tool"; at++)
      open.delete(String(body.messages[at]?.tool_call_id));
    return (
      open.size > 0 && {
        message: `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${[...open].join(", ")}`,
        param: `messages.[${index}].role`,
      }
    );
  },
  "a tool message answers a call": ({ message, index, asked }) =>
    message.role === "tool" &&
    !asked.has(message.tool_call_id) && {
      message:
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
      param: `messages.[${index}].role`,
    },
};

export function checkChatRequest(request: ChatRequest, dialect: Dialect): void {
  let asked = new Set<string>();
  const messages = request.body.messages.map((message, index) => {
    if (message.role !== "tool") asked = new Set(callsOf(message).map(({ id }) => id));
    return { message, index, request, asked };
  });
  if (!request.call.record.dialect) {
    enforce(firstPartyRules, [request]);
    enforce(firstPartyMessageRules, messages);
    checkSettings(request);
  }
  enforce(dialect.rules ?? {}, [request]);
  enforce({ ...dialect.messageRules, ...messageRules }, messages);
}
