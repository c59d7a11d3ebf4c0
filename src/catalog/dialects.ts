// The dialects that are known, and which of them a server has. A new compatible server is one entry here.
import type { Format } from "../conversation/format.ts";
import type { ChatDialect, Dialect } from "./dialect.ts";

const EVERY_SOURCE = ["base64", "url", "file"] as const;
const SAMPLING = ["temperature", "topP", "seed", "frequencyPenalty", "presencePenalty"] as const;
const OPENAI_ACCOUNT = ["verbosity", "serviceTier", "user", "cacheKey"] as const;
export const MESSAGE_FIELDS = ["role", "content", "name", "tool_calls"] as const;
const COMPATIBLE_CHAT: ChatDialect = { outputLimit: "max_tokens", reasoningSwitch: "effort" };

const compatible: Dialect = {
  format: "chat",
  knobs: [...SAMPLING, "user"],
  maxTemperature: 2,
  maxStopSequences: 4,
  minOutputTokens: 1,
  serialCalls: true,
  toolName: /^[\w-]{1,64}$/,
  callId: /^.{1,40}$/,
  callIdLength: 24,
  schemas: "any",
  jsonMode: "native",
  media: { image: ["base64", "url"], document: ["base64"], audio: ["base64"] },
  laterSystem: "anywhere",
  chat: COMPATIBLE_CHAT,
};

// The chat templates of open models often refuse a system message anywhere but first.
const local: Dialect = {
  ...compatible,
  knobs: [...SAMPLING, "topK"],
  laterSystem: "never",
  chat: { ...COMPATIBLE_CHAT, thinkTags: true },
};

const openai = {
  vendor: "openai",
  schemas: "openai",
  jsonMode: "needs_mention",
  developerRole: true,
  toolSubsets: true,
  caching: "breakpoints",
  noCacheControl: true,
} as const;

const anthropic: Dialect = {
  format: "messages",
  vendor: "anthropic",
  knobs: ["temperature", "topP", "topK", "user"],
  maxTemperature: 1,
  maxStopSequences: Number.POSITIVE_INFINITY,
  minOutputTokens: 0,
  requiredOutputLimit: 8192,
  budgets: "strict",
  dropsUnbound: true,
  serialCalls: true,
  toolName: /^[\w-]{1,128}$/,
  callId: /^[\w-]+$/,
  callIdLength: 24,
  deferredTools: true,
  schemas: "anthropic",
  jsonMode: "none",
  media: { image: EVERY_SOURCE, document: EVERY_SOURCE },
  resultMedia: true,
  errorResults: true,
  laterSystem: "after_user",
  strictTurns: true,
  prefills: true,
  webSearch: ["maxUses", "allowedDomains", "blockedDomains", "location"],
  caching: "prefix",
};

const anthropicInCloud: Dialect = {
  ...anthropic,
  media: { image: ["base64"], document: ["base64"] },
  caching: "marks",
};

/** Each name is also a value of the setting `dialect`, and is looked for in a provider's name and address. */
const CHAT_SERVERS = {
  deepseek: {
    ...compatible,
    vendor: "deepseek",
    knobs: ["temperature", "topP", "frequencyPenalty", "presencePenalty"],
    maxStopSequences: 16,
    serialCalls: false,
    schemas: "none",
    jsonMode: "needs_mention",
    chat: { ...COMPATIBLE_CHAT, reasoningSwitch: "thinking", needsReasoningEcho: true },
  },
  openrouter: {
    ...compatible,
    knobs: [...SAMPLING, "topK", "user", "verbosity"],
    budgets: "loose",
    media: { ...compatible.media, document: ["base64", "url"] },
    caching: "marks",
    chat: { ...COMPATIBLE_CHAT, reasoningSwitch: "object" },
  },
  vllm: local,
  llamacpp: local,
  ollama: { ...local, knobs: SAMPLING, serialCalls: false, media: { image: ["base64"] } },
  groq: {
    ...compatible,
    knobs: ["temperature", "topP", "seed", "user"],
    jsonMode: "needs_mention",
    noCacheControl: true,
    chat: { ...COMPATIBLE_CHAT, messageFields: [...MESSAGE_FIELDS, "function_call", "reasoning"] },
  },
  mistral: {
    ...compatible,
    vendor: "mistral",
    knobs: ["temperature", "topP", "frequencyPenalty", "presencePenalty", "cacheKey"],
    maxTemperature: 1.5,
    callId: /^[a-zA-Z0-9]{9}$/,
    callIdLength: 9,
    laterSystem: "never",
    noCacheControl: true,
    chat: { ...COMPATIBLE_CHAT, noStreamOptions: true, messageFields: [...MESSAGE_FIELDS, "prefix"] },
  },
  google: { ...compatible, vendor: "google", knobs: ["temperature", "topP"], laterSystem: "never" },
} satisfies Record<string, Dialect>;

export const CHAT_SERVER_NAMES = Object.keys(CHAT_SERVERS) as (keyof typeof CHAT_SERVERS)[];

const DIALECTS = {
  openaiChat: {
    ...compatible,
    ...openai,
    knobs: [...SAMPLING, ...OPENAI_ACCOUNT],
    media: { image: ["base64", "url"], document: ["base64", "file"], audio: ["base64"] },
    chat: { outputLimit: "max_completion_tokens", reasoningSwitch: "effort" },
  },
  openaiResponses: {
    ...compatible,
    ...openai,
    format: "responses",
    knobs: ["temperature", "topP", ...OPENAI_ACCOUNT],
    maxStopSequences: 0,
    minOutputTokens: 16,
    callId: /^.{1,64}$/,
    freeformTools: true,
    media: { image: EVERY_SOURCE, document: EVERY_SOURCE },
    resultMedia: true,
    webSearch: ["maxUses", "allowedDomains", "location"],
    chat: undefined,
  },
  anthropic,
  anthropicOnVertex: anthropicInCloud,
  anthropicOnBedrock: { ...anthropicInCloud, webSearch: undefined },
  gemini: {
    format: "gemini",
    vendor: "google",
    knobs: [...SAMPLING, "topK", "serviceTier"],
    maxTemperature: 2,
    maxStopSequences: 5,
    maxSeed: 2 ** 31 - 1,
    minOutputTokens: 1,
    budgets: "loose",
    toolSubsets: true,
    toolName: /^[A-Za-z_][\w.:-]{0,127}$/,
    callId: /./,
    callIdLength: 24,
    schemas: "any",
    jsonMode: "native",
    media: { image: EVERY_SOURCE, document: EVERY_SOURCE, audio: EVERY_SOURCE, video: EVERY_SOURCE },
    resultMedia: true,
    errorResults: true,
    laterSystem: "never",
    strictTurns: true,
    prefills: true,
    webSearch: [],
  },
} as const satisfies Record<string, Dialect>;

const compatibleResponses: Dialect = { ...DIALECTS.openaiResponses, noCacheControl: false };
const geminiDeveloperApi: Dialect = { ...DIALECTS.gemini, showsHostedCalls: true };

const OLLAMA_PORT = /:11434\b/;

/** What the settings say of a provider. */
export interface Server {
  name: string;
  type: string;
  dialect?: keyof typeof CHAT_SERVERS;
  baseUrl?: string;
}

export function dialectOf(format: Format, server: Server, modelVendor: string | undefined): Dialect {
  if (format === "gemini") return server.type === "vertex" ? DIALECTS.gemini : geminiDeveloperApi;
  if (format === "responses") {
    return server.type === "openai-compatible" ? compatibleResponses : DIALECTS.openaiResponses;
  }
  if (format === "messages") {
    if (server.type === "bedrock") return DIALECTS.anthropicOnBedrock;
    return server.type === "vertex" ? DIALECTS.anthropicOnVertex : DIALECTS.anthropic;
  }
  return chatDialectOf(server, modelVendor);
}

function chatDialectOf(server: Server, modelVendor: string | undefined): Dialect {
  if (server.dialect) return CHAT_SERVERS[server.dialect];
  if (server.type !== "openai-compatible") return DIALECTS.openaiChat;
  const clues = `${server.name} ${server.baseUrl ?? ""}`
    .toLowerCase()
    .replace(/llama.cpp/, "llamacpp")
    .replace(OLLAMA_PORT, "ollama");
  const named = CHAT_SERVER_NAMES.find((name) => clues.includes(name));
  if (named) return CHAT_SERVERS[named];
  // An unknown server that offers one of these models passes its maker's demands on.
  return modelVendor === "deepseek" || modelVendor === "mistral" ? CHAT_SERVERS[modelVendor] : compatible;
}
