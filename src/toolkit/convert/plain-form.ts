// The gateway writes for a provider. A converted file is also for people, so plain text takes its shortest form.
import type { Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asList, asObject } from "../../conversation/loose.ts";
import type { Source } from "./source.ts";

/** Changes the body, which a codec has just written, in place. */
export function simplify(body: JsonObject, format: Format, source: Source): void {
  if (format === "messages") {
    body.system = plainText(body.system) ?? body.system;
    for (const message of asList(body.messages)) if (isObject(message)) simplifyMessage(message);
  } else if (format === "responses") simplifyInput(body, source);
}

function simplifyInput(body: JsonObject, { isList, isHistory }: Source): void {
  const input = asList(body.input);
  for (const item of input) if (isObject(item) && item.type === "message") simplifyMessage(item);
  const { role, content } = asObject(input[0]);
  if (!isHistory && input.length === 1 && role === "user" && typeof content === "string") body.input = content;
  else if (isList && isHistory && body.instructions) {
    body.input = [{ role: "system", content: body.instructions }, ...input];
    body.instructions = undefined;
  }
}

function simplifyMessage(message: JsonObject): void {
  const text = plainText(message.content);
  if (text === undefined) return;
  message.content = text;
  if (message.type) message.type = undefined;
}

function plainText(content: unknown): unknown {
  if (!Array.isArray(content) || content.length !== 1) return undefined;
  const { text, cache_control, citations } = asObject(content[0]);
  return cache_control || citations ? undefined : text;
}
