import { isObject, type JsonObject } from "../../conversation/json.ts";

/** The members that lead from a request to whatever a client can mark. Schemas and arguments are not among them. */
const MARKABLE = ["messages", "input", "tools", "content", "output", "tool_calls", "function"];

/** Adds to a request's changes those that remove its `cache_control` marks. */
export function withoutCacheControl(body: JsonObject, changes: JsonObject): JsonObject {
  return { ...changes, ...unmarking({ ...body, ...changes }) };
}

function unmarking(object: JsonObject): JsonObject {
  const changes: JsonObject = { cache_control: undefined };
  for (const name of MARKABLE) if (typeof object[name] === "object") changes[name] = unmarked(object[name]);
  return changes;
}

function unmarked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unmarked);
  return isObject(value) ? { ...value, ...unmarking(value) } : value;
}
