import type { Call } from "../call.ts";
import { promptTokens } from "../generate.ts";
import type { Usage } from "../plan.ts";
import type { Failure, Rules } from "../refusal.ts";
import { sealer } from "../signatures.ts";
import { isObject, type JsonObject, list, newId } from "../values.ts";
import { type ChatBody, type ChatRequest, callsOf } from "./chat-request.ts";
import type { PlacedMessage } from "./chat-rules.ts";

/** How a server that speaks Chat departs from OpenAI. */
export interface Dialect {
  models: string[];
  /** Needs no key unless one is set. */
  local?: boolean;
  /** Whether it reasons when the request names no effort. */
  reasons?(body: ChatBody): boolean;
  /** The fields of a message or delta that show reasoning. */
  thought?(text: string): JsonObject;
  /** The same for a finished thought with its signature, in a plain reply or (with no text) in a last delta. */
  signed?(call: Call, text: string, streamed: boolean): JsonObject;
  /** Rewrites the tool declarations that only this server takes. */
  plainTools?(tools: JsonObject[]): JsonObject[];
  callId?(): string;
  /** Streams each call whole, and maybe all at index 0. */
  wholeCalls?: "indexed" | "at zero";
  /** Reports usage unasked, in the finishing chunk or in one after it. */
  usageIn?: "finish" | "trailer";
  usageExtras?(usage: Usage): JsonObject;
  comment?: string;
  envelope?(error: Failure): JsonObject;
  rules?: Rules<ChatRequest>;
  messageRules?: Rules<PlacedMessage>;
}

const routerSeal = sealer<string>("openrouter reasoning");
const reasoningModel = ({ model }: ChatBody) => /qwen3|r1|gpt-oss|magistral|think|reason/i.test(model);
const inField = (field: string) => (text: string) => ({ [field]: text });
const detail = (fields: JsonObject) => [{ type: "reasoning.text", ...fields, format: "anthropic-claude-v1", index: 0 }];
const flatError = ({ message, status }: Failure) => ({
  object: "error",
  message,
  type: "invalid_request_error",
  param: null,
  code: status,
});
const stranger = (object: object, known: string) =>
  Object.keys(object).find((name) => !known.split(/\s+/).includes(name));

const noDeveloperRole: Rules<PlacedMessage> = {
  "there is no developer role": ({ message, index }) =>
    message.role === "developer" &&
    `messages[${index}].role: unknown variant \`developer\`, expected one of \`system\`, \`user\`, \`assistant\`, \`tool\``,
};

const firstParty: Dialect = {
  models: ["gpt-6-sol", "gpt-5.6-terra", "gpt-5.5", "gpt-5-mini", "gpt-4.1", "gpt-4o", "text-embedding-3-small"],
};

export const dialects: Record<string, Dialect> = {
  deepseek: {
    models: ["deepseek-v4-flash", "deepseek-v4-pro"],
    reasons: ({ thinking, model }) => (isObject(thinking) ? thinking.type !== "disabled" : model !== "deepseek-chat"),
    thought: inField("reasoning_content"),
    usageIn: "finish",
    usageExtras: (usage) => ({
      prompt_cache_hit_tokens: usage.cacheRead,
      prompt_cache_miss_tokens: promptTokens(usage) - usage.cacheRead,
    }),
    messageRules: {
      ...noDeveloperRole,
      "reasoning comes back with its calls": ({ message, request }) =>
        request.prompt.reasons &&
        callsOf(message).length > 0 &&
        typeof message.reasoning_content !== "string" &&
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    },
  },
  openrouter: {
    models: ["anthropic/claude-sonnet-5", "openai/gpt-5-mini", "deepseek/deepseek-v4-flash"],
    reasons: (body) =>
      isObject(body.reasoning)
        ? body.reasoning.enabled !== false && body.reasoning.effort !== "none"
        : reasoningModel(body),
    thought: (text) => ({ reasoning: text, reasoning_details: detail({ text }) }),
    signed: (call, text, streamed) => ({
      reasoning_details: detail({ ...(!streamed && { text }), signature: routerSeal.sign(call, text) }),
    }),
    plainTools: (tools) => tools.filter(({ type }) => !String(type).startsWith("openrouter:")),
    usageIn: "trailer",
    usageExtras: () => ({ is_byok: false }),
    comment: ": OPENROUTER PROCESSING\n\n",
    envelope: ({ status, message }) => ({ error: { code: status, message } }),
    messageRules: {
      "reasoning details are an array": ({ message, index }) =>
        !Array.isArray(message.reasoning_details ?? []) &&
        `messages.${index}.reasoning_details: Invalid input: expected array`,
      "signed reasoning comes back intact": ({ message, index, request: { call } }) => {
        const entries = list(message.reasoning_details).filter(isObject);
        const text = entries.map((entry) => entry.text ?? "").join("");
        const damaged = entries
          .filter(({ signature }) => signature)
          .some(({ signature }) => !text.includes(routerSeal.verify(call, String(signature)) ?? "\0"));
        return (
          damaged &&
          !call.world.options.trusting &&
          `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block`
        );
      },
    },
  },
  vllm: {
    models: ["Qwen/Qwen3-32B"],
    local: true,
    reasons: reasoningModel,
    thought: inField("reasoning"),
    callId: () => newId("chatcmpl-tool-", 16),
    envelope: flatError,
  },
  ollama: {
    models: ["qwen3:8b", "llama3.3:70b"],
    local: true,
    reasons: reasoningModel,
    thought: inField("reasoning"),
    callId: () => newId("call_", 8),
    wholeCalls: "at zero",
  },
  llamacpp: {
    models: ["qwen3-8b.gguf"],
    local: true,
    reasons: reasoningModel,
    thought: inField("reasoning_content"),
    callId: () => newId("", 32),
  },
  groq: {
    models: ["openai/gpt-oss-120b", "llama-3.3-70b-versatile"],
    reasons: reasoningModel,
    thought: inField("reasoning"),
    callId: () => newId("", 9),
    wholeCalls: "indexed",
    usageIn: "finish",
    usageExtras: () => ({ queue_time: 0.04, total_time: 0.06 }),
    rules: { "there is one choice": ({ body }) => (body.n ?? 1) > 1 && "'n' : number must be at most 1" },
    messageRules: {
      "a message has only known fields": ({ message, index }) => {
        const field = stranger(message, "role content name tool_calls tool_call_id function_call reasoning");
        return (
          field &&
          `'messages.${index}' : for 'role:${message.role}' the following must be satisfied[('messages.${index}' : property '${field}' is unsupported)]`
        );
      },
    },
  },
  mistral: {
    models: ["mistral-large-latest", "magistral-medium-latest"],
    plainTools: (tools) => tools.map((tool) => ({ type: "function", ...tool })),
    reasons: reasoningModel,
    thought: (text) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] }),
    callId: () => newId("", 9),
    wholeCalls: "indexed",
    usageIn: "finish",
    envelope: flatError,
    rules: {
      "every field is known": ({ body }) => {
        const field = stranger(
          body,
          `model messages tools tool_choice parallel_tool_calls response_format temperature top_p max_tokens stop n stream stream_options
          random_seed presence_penalty frequency_penalty prediction prompt_mode reasoning_effort safe_prompt metadata prompt_cache_key`,
        );
        return field && { status: 422, message: `body.${field}: Extra inputs are not permitted` };
      },
    },
    messageRules: {
      ...noDeveloperRole,
      "a message has only known fields": ({ message, index }) => {
        const field = stranger(message, "role content name tool_calls tool_call_id prefix");
        return (
          field && {
            status: 422,
            message: `body.messages.${index}.${message.role}.${field}: Extra inputs are not permitted`,
          }
        );
      },
      "call ids are nine letters or digits": ({ message }) => {
        const call = callsOf(message).find(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id));
        return call && `Tool call id was ${call.id} but must be a-z, A-Z, 0-9, with a length of 9.`;
      },
    },
  },
};

export const dialectOf = ({ record }: Call): Dialect => dialects[record.dialect ?? ""] ?? firstParty;
