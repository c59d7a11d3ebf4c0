// A provider's reply in each format, whole and as events.
import { type Format, MODELS } from "../inputs/clients.ts";

/** Ends every reply's text, so that the load can tell that all of it came. */
export const LAST_WORD = " Finis.";

/** Streams carry only the words, one in each event. */
export interface Script {
  words: string[];
  reasoning?: { text: string; signature: string };
  call?: { id: string; name: string; input: object };
  /** The time between events. Without it, a stream is one write. */
  paceMs?: number;
}

interface Replier {
  whole(script: Script): object;
  events(script: Script): string[];
}

const INPUT_TOKENS = 60;
const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`;
const named = (value: { type: string; [member: string]: unknown }) => `event: ${value.type}\n${data(value)}`;

const chatHead = { id: "chatcmpl-9f8e7d6c5b4a39281706", created: 1_798_000_000, model: MODELS.chat };
const chatUsage = ({ length }: string[]) => ({
  prompt_tokens: INPUT_TOKENS,
  completion_tokens: length,
  total_tokens: INPUT_TOKENS + length,
});

const chat: Replier = {
  whole({ words, reasoning, call }) {
    const calls = call && [
      { id: call.id, type: "function", function: { name: call.name, arguments: JSON.stringify(call.input) } },
    ];
    const message = {
      role: "assistant",
      content: words.join(""),
      reasoning_content: reasoning?.text,
      tool_calls: calls,
    };
    const choices = [{ index: 0, message, finish_reason: call ? "tool_calls" : "stop" }];
    return { ...chatHead, object: "chat.completion", choices, usage: chatUsage(words) };
  },
  events({ words }) {
    const chunk = (members: object) => data({ ...chatHead, object: "chat.completion.chunk", ...members });
    const choice = (delta: object, finish_reason: string | null = null) =>
      chunk({ choices: [{ index: 0, delta, finish_reason }] });
    return [
      choice({ role: "assistant", content: "" }),
      ...words.map((content) => choice({ content })),
      `${choice({}, "stop")}${chunk({ choices: [], usage: chatUsage(words) })}data: [DONE]\n\n`,
    ];
  },
};

const responseHead = { id: "resp_0a1b2c3d4e5f60718293", object: "response", created_at: 1_798_000_000 };
const outputText = (text: string) => ({ type: "output_text", text, annotations: [] });
const outputMessage = (status: string, content: object[], suffix = "0a1b2c3d4e5f60718293") => ({
  id: `msg_${suffix}`,
  type: "message",
  role: "assistant",
  status,
  content,
});

const responses: Replier = {
  whole({ words, reasoning, call }) {
    const summary = [{ type: "summary_text", text: reasoning?.text }];
    const output = [
      reasoning && { id: `rs_${call?.id}`, type: "reasoning", summary, encrypted_content: reasoning.signature },
      outputMessage("completed", [outputText(words.join(""))], call?.id),
      call && {
        id: `fc_${call.id}`,
        type: "function_call",
        status: "completed",
        call_id: call.id,
        name: call.name,
        arguments: JSON.stringify(call.input),
      },
    ].filter(Boolean);
    const usage = {
      input_tokens: INPUT_TOKENS,
      output_tokens: words.length,
      total_tokens: INPUT_TOKENS + words.length,
    };
    return { ...responseHead, model: MODELS.responses, status: "completed", output, usage };
  },
  events({ words }) {
    let sequence = 0;
    const event = (type: string, members: object) =>
      named({ type: `response.${type}`, sequence_number: sequence++, ...members });
    const item = outputMessage("in_progress", []);
    const place = { item_id: item.id, output_index: 0, content_index: 0 };
    const part = outputText(words.join(""));
    return [
      event("created", { response: { ...responseHead, model: MODELS.responses, status: "in_progress", output: [] } }) +
        event("output_item.added", { output_index: 0, item }) +
        event("content_part.added", { ...place, part: outputText("") }),
      ...words.map((delta) => event("output_text.delta", { ...place, delta, logprobs: [] })),
      event("output_text.done", { ...place, text: part.text }) +
        event("content_part.done", { ...place, part }) +
        event("output_item.done", { output_index: 0, item: outputMessage("completed", [part]) }) +
        event("completed", { response: responses.whole({ words }) }),
    ];
  },
};

const messageHead = { id: "msg_01AbCdEfGhIjKlMnOpQrSt", type: "message", role: "assistant", model: MODELS.messages };

const messages: Replier = {
  whole: ({ words, reasoning, call }) => ({
    ...messageHead,
    content: [
      reasoning && { type: "thinking", thinking: reasoning.text, signature: reasoning.signature },
      { type: "text", text: words.join("") },
      call && { type: "tool_use", ...call },
    ].filter(Boolean),
    stop_reason: call ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: INPUT_TOKENS, output_tokens: words.length },
  }),
  events: ({ words }) => [
    named({
      type: "message_start",
      message: { ...messageHead, content: [], usage: { input_tokens: INPUT_TOKENS, output_tokens: 1 } },
    }) + named({ type: "content_block_start", index: 0, content_block: { type: "text", text: "" } }),
    ...words.map((text) => named({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
    named({ type: "content_block_stop", index: 0 }) +
      named({ type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: words.length } }) +
      named({ type: "message_stop" }),
  ],
};

const candidate = (parts: object[], tokens: number, finishReason?: string) => ({
  candidates: [{ content: { role: "model", parts }, finishReason, index: 0 }],
  usageMetadata: {
    promptTokenCount: INPUT_TOKENS,
    candidatesTokenCount: tokens,
    totalTokenCount: INPUT_TOKENS + tokens,
  },
  modelVersion: MODELS.gemini,
  responseId: "AbCdEfGhIjKlMnOpQrStUv",
});

const gemini: Replier = {
  whole({ words, reasoning, call }) {
    const functionCall = call && { id: call.id, name: call.name, args: call.input };
    const calls = call ? [{ functionCall, thoughtSignature: reasoning?.signature }] : [];
    return candidate([{ text: words.join("") }, ...calls], words.length, "STOP");
  },
  events: ({ words }) =>
    words.map((text, index) => data(candidate([{ text }], index + 1, index === words.length - 1 ? "STOP" : undefined))),
};

export const REPLIERS: Record<Format, Replier> = { chat, responses, messages, gemini };
