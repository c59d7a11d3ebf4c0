// Each feature of a request as every format spells it: a client sends one spelling, and a provider must get its own.
import { PNG, SAY, toolLoop } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";

const PDF = btoa("%PDF-1.4\n%%EOF");
const LINK = "https://example.com/cat.png";
const IMAGE_URL = `data:image/png;base64,${PNG}`;
const PDF_URL = `data:application/pdf;base64,${PDF}`;
const SCHEMA = { ...WEATHER.schema, additionalProperties: false };
const CLOCK = { ...WEATHER, name: "get_time" };
const HELLO = SAY.chat.user("Hello");

const inEach = (spell) => Object.fromEntries(Object.keys(SAY).map((format) => [format, spell(format)]));

const userSends = ({ chat, responses, messages, gemini }) => ({
  chat: { messages: [{ role: "user", content: [{ type: "text", text: "Look" }, chat] }] },
  responses: { input: [{ role: "user", content: [{ type: "input_text", text: "Look" }, responses] }] },
  messages: { messages: [{ role: "user", content: [{ type: "text", text: "Look" }, messages] }] },
  gemini: { contents: [{ role: "user", parts: [{ text: "Look" }, gemini] }] },
});

function choosing(chat, responses, messages, functionCallingConfig) {
  const choices = { chat, responses, messages };
  return inEach((format) => ({
    tools: SAY[format].tools([WEATHER, CLOCK]),
    ...(format === "gemini" ? { toolConfig: { functionCallingConfig } } : { tool_choice: choices[format] }),
  }));
}

const CALLS = [
  { id: "call_1", input: { city: "東京" }, text: "21 °C" },
  { id: "call_2", input: { city: "Oslo" }, text: "Snø" },
];

export const FEATURES = {
  "system text": {
    chat: { messages: [{ role: "system", content: "Be brief." }, HELLO] },
    responses: { instructions: "Be brief." },
    messages: { system: [{ type: "text", text: "Be brief." }] },
    gemini: { systemInstruction: { parts: [{ text: "Be brief." }] } },
  },
  "earlier turns": {
    chat: { messages: [HELLO, { role: "assistant", content: "Hi" }, HELLO] },
    responses: { input: [HELLO, { role: "assistant", content: [{ type: "output_text", text: "Hi" }] }, HELLO] },
    messages: {
      messages: [
        SAY.messages.user("Hello"),
        { ...SAY.messages.user("Hi"), role: "assistant" },
        SAY.messages.user("Hello"),
      ],
    },
    gemini: {
      contents: [SAY.gemini.user("Hello"), { ...SAY.gemini.user("Hi"), role: "model" }, SAY.gemini.user("Hello")],
    },
  },
  "an inline image": userSends({
    chat: { type: "image_url", image_url: { url: IMAGE_URL } },
    responses: { type: "input_image", image_url: IMAGE_URL, detail: "auto" },
    messages: { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } },
    gemini: { inlineData: { mimeType: "image/png", data: PNG } },
  }),
  "a linked image": userSends({
    chat: { type: "image_url", image_url: { url: LINK } },
    responses: { type: "input_image", image_url: LINK, detail: "auto" },
    messages: { type: "image", source: { type: "url", url: LINK } },
    gemini: { fileData: { mimeType: "image/png", fileUri: LINK } },
  }),
  "a PDF": userSends({
    chat: { type: "file", file: { filename: "document.pdf", file_data: PDF_URL } },
    responses: { type: "input_file", filename: "document.pdf", file_data: PDF_URL },
    messages: { type: "document", source: { type: "base64", media_type: "application/pdf", data: PDF } },
    gemini: { inlineData: { mimeType: "application/pdf", data: PDF } },
  }),
  "a free choice of tool": choosing("auto", "auto", { type: "auto" }, { mode: "AUTO" }),
  "no tool": choosing("none", "none", { type: "none" }, { mode: "NONE" }),
  "any tool": choosing("required", "required", { type: "any" }, { mode: "ANY" }),
  "a named tool": choosing(
    { type: "function", function: { name: CLOCK.name } },
    { type: "function", name: CLOCK.name },
    { type: "tool", name: CLOCK.name },
    { mode: "ANY", allowedFunctionNames: [CLOCK.name] },
  ),
  "parallel calls in one turn, and their results in the next": inEach((format) => toolLoop(format, CALLS)),
  "an output schema": {
    chat: { response_format: { type: "json_schema", json_schema: { name: "response", schema: SCHEMA, strict: true } } },
    responses: { text: { format: { type: "json_schema", name: "response", schema: SCHEMA, strict: true } } },
    messages: { output_config: { format: { type: "json_schema", schema: SCHEMA } } },
    gemini: { generationConfig: { responseMimeType: "application/json", responseJsonSchema: SCHEMA } },
  },
  "a temperature and an output limit": {
    chat: { temperature: 0.25, max_completion_tokens: 900 },
    responses: { temperature: 0.25, max_output_tokens: 900 },
    messages: { temperature: 0.25, max_tokens: 900 },
    gemini: { generationConfig: { temperature: 0.25, maxOutputTokens: 900 } },
  },
  "nucleus sampling": {
    chat: { top_p: 0.5 },
    responses: { top_p: 0.5 },
    messages: { top_p: 0.5 },
    gemini: { generationConfig: { topP: 0.5 } },
  },
  "JSON output": {
    chat: { messages: [SAY.chat.user("As JSON")], response_format: { type: "json_object" } },
    responses: { input: [SAY.responses.user("As JSON")], text: { format: { type: "json_object" } } },
    gemini: { contents: [SAY.gemini.user("As JSON")], generationConfig: { responseMimeType: "application/json" } },
  },
  "stop sequences": {
    chat: { stop: ["END"] },
    messages: { stop_sequences: ["END"] },
    gemini: { generationConfig: { stopSequences: ["END"] } },
  },
  "one call at a time": {
    chat: { tools: SAY.chat.tools([WEATHER]), parallel_tool_calls: false },
    responses: { tools: SAY.responses.tools([WEATHER]), parallel_tool_calls: false },
    messages: { tools: SAY.messages.tools([WEATHER]), tool_choice: { type: "auto", disable_parallel_tool_use: true } },
  },
  "developer text": {
    chat: { messages: [{ role: "developer", content: "Be brief." }, HELLO] },
    responses: { input: [{ role: "developer", content: "Be brief." }, HELLO] },
  },
};

/** Asks for the provider's own web search. */
export const WEB_SEARCH = {
  chat: { web_search_options: {} },
  responses: { tools: [{ type: "web_search" }] },
  messages: { tools: [{ type: "web_search_20250305", name: "web_search" }] },
  gemini: { tools: [{ googleSearch: {} }] },
};
