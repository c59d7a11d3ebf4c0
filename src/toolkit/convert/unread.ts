// The codecs pass over what they do not know inside a history. In a stored one, that is often an application's own notes.
import type { Adjustments } from "../../conversation/adjustments.ts";
import type { Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asList } from "../../conversation/loose.ts";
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

/** Reports each member of a message that does not reach another format. */
export function reportUnread({ format, body }: Source, adjustments: Adjustments): void {
  const field = HISTORY_FIELDS[format];
  for (const message of asList(body[field])) {
    if (!isObject(message) || (format === "responses" && !message.role)) continue;
    const read = readIn(message, format);
    for (const name in message)
      if (!read.has(name) && asksForSomething(message[name])) adjustments.leftOut(`${field}.${name}`);
  }
}

function readIn({ role }: JsonObject, format: Format): Set<string> {
  return (format === "chat" && READ_IN_CHAT_ROLES.get(role)) || READ_IN_MESSAGES[format];
}
