/** Small valid requests, as arguments for `send`, to which a test adds its one difference. */

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const userParts = (...parts) => ({ role: "user", parts });
export const modelParts = (...parts) => ({ role: "model", parts });
export const objectOf = (properties, rest = {}) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
  ...rest,
});

export const claude = (fields = {}, headers = {}) => [
  "/v1/messages",
  { model: "claude-sonnet-4-6", max_tokens: 2000, messages: [user("Hi")], ...fields },
  headers,
];
export const chat = (fields = {}, prefix = "") => [
  `${prefix}/v1/chat/completions`,
  { model: "gpt-4o", messages: [user("Hi")], ...fields },
];
export const responses = (fields = {}, route = "") => [
  `/v1/responses${route}`,
  { model: "gpt-5.6-terra", input: "Hi", ...fields },
];
export const gemini = ({ model = "gemini-3.8-flash", method = "generateContent", ...fields } = {}) => [
  `/v1beta/models/${model}:${method}`,
  { contents: [userParts({ text: "Hi" })], ...fields },
];

export const streamed = {
  chat: chat({ stream: true }),
  responses: responses({ stream: true }),
  messages: claude({ stream: true }),
  gemini: gemini({ method: "streamGenerateContent?alt=sse" }),
};
