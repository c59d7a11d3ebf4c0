// What a client of each format sends, and how it adds a reply and a tool's result to its history.

export const FORMATS = ["chat", "responses", "messages", "gemini"] as const;
export type Format = (typeof FORMATS)[number];

/** A reasoning model for each upstream format. */
export const MODELS: Record<Format, string> = {
  chat: "deepseek-v4-pro",
  responses: "gpt-5.6-terra",
  messages: "claude-opus-5-6",
  gemini: "gemini-4-neon",
};

export interface Pair {
  client: Format;
  upstream: Format;
}

export const PAIRS: Pair[] = FORMATS.flatMap((client) => FORMATS.map((upstream) => ({ client, upstream })));

/** The pair for the scenarios that need only one. */
export const USUAL_PAIR: Pair = { client: "chat", upstream: "messages" };

export const nameOf = ({ client, upstream }: Pair) => `${client} → ${upstream}`;

export interface Prompt extends Pair {
  stream: boolean;
  body: object;
}

export interface Conversation {
  system: string;
  tools?: { name: string; description: string; parameters: object }[];
  history: object[];
}

interface Client {
  user(text: string): object;
  body(conversation: Conversation, model: string, stream: boolean): object;
  /** The reply's turn, exactly as it came, and the result of its call. */
  echo(reply: string, id: string, name: string, result: string): object[];
  /** What only a complete reply holds. */
  ending: { plain: string; streamed: string };
}

const OUTPUT_LIMIT = 16_000;
const user = (content: string) => ({ role: "user", content });

export const CLIENTS: Record<Format, Client> = {
  chat: {
    user,
    body: ({ system, tools, history }, model, stream) => ({
      model,
      messages: [{ role: "system", content: system }, ...history],
      tools: tools?.map((tool) => ({ type: "function", function: tool })),
      max_tokens: OUTPUT_LIMIT,
      stream,
      stream_options: stream ? { include_usage: true } : undefined,
    }),
    echo: (reply, id, _name, content) => [
      JSON.parse(reply).choices[0].message,
      { role: "tool", tool_call_id: id, content },
    ],
    ending: { plain: '"finish_reason":"stop"', streamed: "data: [DONE]" },
  },
  responses: {
    user,
    body: ({ system, tools, history }, model, stream) => ({
      model,
      instructions: system,
      input: history,
      tools: tools?.map((tool) => ({ type: "function", ...tool, strict: false })),
      max_output_tokens: OUTPUT_LIMIT,
      include: ["reasoning.encrypted_content"],
      store: false,
      stream,
    }),
    echo: (reply, id, _name, output) => [
      ...JSON.parse(reply).output,
      { type: "function_call_output", call_id: id, output },
    ],
    ending: { plain: '"status":"completed"', streamed: "event: response.completed" },
  },
  messages: {
    user,
    body: ({ system, tools, history }, model, stream) => ({
      model,
      system,
      messages: history,
      tools: tools?.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
      max_tokens: OUTPUT_LIMIT,
      stream,
    }),
    echo: (reply, id, _name, content) => [
      { role: "assistant", content: JSON.parse(reply).content },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
    ],
    ending: { plain: '"stop_reason":"end_turn"', streamed: "event: message_stop" },
  },
  gemini: {
    user: (text) => ({ role: "user", parts: [{ text }] }),
    body: ({ system, tools, history }) => ({
      systemInstruction: { parts: [{ text: system }] },
      contents: history,
      tools: tools && [
        {
          functionDeclarations: tools.map(({ parameters, ...tool }) => ({ ...tool, parametersJsonSchema: parameters })),
        },
      ],
      generationConfig: { maxOutputTokens: OUTPUT_LIMIT },
    }),
    echo: (reply, id, name, output) => [
      JSON.parse(reply).candidates[0].content,
      { role: "user", parts: [{ functionResponse: { id, name, response: { output } } }] },
    ],
    ending: { plain: '"finishReason":"STOP"', streamed: '"finishReason":"STOP"' },
  },
};

export function pathOf(format: Format, model: string, stream: boolean): string {
  if (format === "gemini")
    return `/v1beta/models/${model}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`;
  return format === "chat" ? "/v1/chat/completions" : `/v1/${format}`;
}

export function promptOf(pair: Pair, conversation: Conversation, stream = false): Prompt {
  return { ...pair, stream, body: CLIENTS[pair.client].body(conversation, MODELS[pair.upstream], stream) };
}
