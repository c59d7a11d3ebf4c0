export const FORMATS = ["chat", "responses", "messages", "gemini"] as const;

/** One of the four API contracts, on either side of the gateway. */
export type Format = (typeof FORMATS)[number];

/** How settings files and the model catalog spell each format. */
export const FORMAT_NAMES = {
  chat: "openai_chat_completions",
  responses: "openai_responses",
  messages: "anthropic_messages",
  gemini: "gemini_generate_content",
} as const satisfies Record<Format, string>;
