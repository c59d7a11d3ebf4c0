import { invalidRequest } from "../../conversation/errors.ts";
import type { Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asText } from "../../conversation/loose.ts";

const oneOf = (names: string) => new Set<unknown>(names.split(" "));

const CHAT_MEMBERS = oneOf(
  "max_completion_tokens response_format reasoning_effort stop n seed user stream_options functions",
);
const MESSAGES_MEMBERS = oneOf("system stop_sequences output_config output_format anthropic_version");
const CHAT_BLOCKS = oneOf("image_url input_audio file");
const MESSAGES_BLOCKS = oneOf("tool_use tool_result image document redacted_thinking server_tool_use");
const RESPONSES_BLOCKS = oneOf("input_text input_image input_file output_text");

/** The format that the shape shows. Messages of plain text mean the same in several formats, and count as Chat. */
export function detectFormat(value: JsonObject | unknown[]): Format {
  const clues = new Set<Format>();
  const items = Array.isArray(value) ? value : asList(value.messages);
  if (!Array.isArray(value)) addRequestClues(value, clues);
  for (const item of items) if (isObject(item)) addItemClues(item, clues);
  // Some applications store `parts` beside `content`, which Gemini does not have.
  if (clues.has("gemini") && items.some((item) => asObject(item).content)) clues.add("chat");
  const [format, rival] = clues;
  if (rival) throw invalidRequest("", `This has fields of both ${format} and ${rival}. Name its format with --from.`);
  if (format) return format;
  const { model, max_tokens } = asObject(value);
  const opensWithSystem = asObject(items[0]).role === "system";
  return asText(model).includes("claude") && max_tokens && !opensWithSystem ? "messages" : "chat";
}

function addRequestClues(body: JsonObject, clues: Set<Format>): void {
  if (body.contents) clues.add("gemini");
  if (body.input !== undefined) clues.add("responses");
  if (body.messages === undefined) {
    if (clues.size) return;
    throw invalidRequest(
      "",
      body.role
        ? "This is one message, not a history. Put the messages in a list."
        : "This has no history. Expected a list of messages, or an object with messages, input or contents.",
    );
  }
  if (clues.size) clues.add("chat");
  for (const name in body) {
    if (CHAT_MEMBERS.has(name)) clues.add("chat");
    else if (MESSAGES_MEMBERS.has(name)) clues.add("messages");
  }
  for (const tool of asList(body.tools).map(asObject)) {
    if (tool.function) clues.add("chat");
    else if (tool.name) clues.add("messages");
  }
}

function addItemClues({ role, type, parts, content, tool_calls }: JsonObject, clues: Set<Format>): void {
  if (parts) clues.add("gemini");
  if (tool_calls || (role === "tool" && !parts)) clues.add("chat");
  else if (type && !role && !parts) clues.add("responses");
  for (const block of asList(content)) {
    const { type, signature } = asObject(block);
    if (CHAT_BLOCKS.has(type)) clues.add("chat");
    else if (MESSAGES_BLOCKS.has(type) || signature) clues.add("messages");
    else if (RESPONSES_BLOCKS.has(type)) clues.add("responses");
  }
}
