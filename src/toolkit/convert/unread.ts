// The codecs pass over what they do not know inside a history. In a stored one, that is often an application's own notes.
import type { Adjustments } from "../../conversation/adjustments.ts";
import type { Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asksForSomething } from "./fields.ts";
import { HISTORY_FIELDS, type Source } from "./source.ts";

const names = (list: string) => new Set(list.split(/\s+/));

const READ_IN_MESSAGES: Record<Format, Set<string>> = {
  chat: names("role content cache_control"),
  responses: names("role content type"),
  messages: names("role content"),
  gemini: names("role parts"),
};
const READ_IN_CHAT_ROLES = new Map<unknown, Set<string>>([
  ["tool", names("role content cache_control tool_call_id name is_error")],
  [
    "assistant",
    names("role content cache_control tool_calls refusal images reasoning reasoning_content reasoning_details"),
  ],
]);
/** Blocks, parts, Chat's calls, and the Responses items that are not messages. */
const READ_IN_PIECES: Record<Format, Set<string>> = {
  chat: names(`type text image_url file input_audio refusal thinking signature id index function custom
    cache_control prompt_cache_breakpoint`),
  responses: names(`type text image_url detail file_id file_data file_url filename refusal cache_control
    prompt_cache_breakpoint call_id name namespace arguments input output content summary encrypted_content tools
    action operation execution result reasoning current_time role`),
  messages: names(`type text source title context id name input tool_use_id content is_error status thinking signature
    data tool tool_name cache_control`),
  gemini: names(`text thought inlineData fileData functionCall functionResponse thoughtSignature
    inline_data file_data function_call function_response thought_signature`),
};

/** Reports each member of a message, or of a piece of one, that does not reach another format. */
export function reportUnread({ format, body }: Source, adjustments: Adjustments): void {
  const field = HISTORY_FIELDS[format];
  const visit = (value: unknown, holder?: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, holder);
    if (!isObject(value)) return;
    const read = holder ? READ_IN_PIECES[format] : readInEntry(value, format);
    for (const name in value) {
      const member = value[name];
      if (!read.has(name)) {
        if (asksForSomething(member)) adjustments.leftOut(holder ? `${field}.${holder}.${name}` : `${field}.${name}`);
      } else if (typeof member === "object" && holdsPieces(name, value, holder)) visit(member, name);
    }
  };
  visit(body[field]);
}

function readInEntry({ role, type }: JsonObject, format: Format): Set<string> {
  if (format === "responses" && type && type !== "message") return READ_IN_PIECES.responses;
  return (format === "chat" && READ_IN_CHAT_ROLES.get(role)) || READ_IN_MESSAGES[format];
}

/** Other members hold a tool's own data, which crosses whole. */
function holdsPieces(name: string, { type }: JsonObject, holder?: string): boolean {
  if (holder) return name === "content" && type === "tool_result";
  if (name === "output") return type === "function_call_output" || type === "custom_tool_call_output";
  return name === "content" || name === "parts" || name === "tool_calls";
}
