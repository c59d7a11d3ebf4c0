// What the gateway must know about a list of Responses items before any codec reads it.
import { GatewayError } from "../conversation/errors.ts";
import { mintId } from "../conversation/ids.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asList, asObjects, asText } from "../conversation/loose.ts";

const ANSWERED_CALLS = new Set(["function_call", "custom_tool_call", "apply_patch_call", "local_shell_call"]);

export type ItemFinder = (id: string, item: JsonObject) => void;

export function userMessage(content: unknown): JsonObject {
  return { type: "message", role: "user", content };
}

/** An item as the list routes show it. */
export function listedItem(item: JsonObject, id: string): JsonObject {
  if (!item.role || (item.type ?? "message") !== "message") return { ...item, id };
  const { content: text, role } = item;
  const part = role === "assistant" ? { type: "output_text", text, annotations: [] } : { type: "input_text", text };
  return { type: "message", status: "completed", ...item, id, content: typeof text === "string" ? [part] : text };
}

/** Whether a provider would read the item's content from its own storage. */
export function isReference(item: JsonObject): boolean {
  if (typeof item.id !== "string" || item.type === "compaction_trigger") return false;
  if (item.type === "item_reference" || (!item.type && !item.role) || isBareReasoning(item)) return true;
  if (item.type === "image_generation_call") return !item.result && item.status !== "failed";
  for (const name in item)
    if (name !== "id" && name !== "type" && name !== "status" && item[name] !== null) return false;
  return true;
}

/** Reasoning that has an id and no sealed content. */
export function isBareReasoning(item: JsonObject): boolean {
  return item.type === "reasoning" && Boolean(item.id) && !item.encrypted_content;
}

/** Whether reasoning holds its own text, as that of open models does. */
export function hasRawText(item: JsonObject): boolean {
  return asList(item.content).length > 0;
}

/** An item that keeps its id is refused once the reasoning before it has gone. */
export function withoutId(item: JsonObject): JsonObject {
  return item.id && (item.type === "message" || item.type === "function_call") ? { ...item, id: undefined } : item;
}

/** Reasoning under an id of the gateway's own: translation still reads its text, and pass-through leaves it out. */
export function disowned(reasoning: JsonObject): JsonObject {
  return { ...reasoning, id: mintId("rs") };
}

/** Throws a 400 that names the id of a call without an output, or of an output without a call. */
export function checkCalls(items: readonly JsonObject[], tools: unknown): void {
  const made = new Set<string>();
  const open = new Map<string, JsonObject>();
  let hasSealedHistory = false;
  for (const item of items) {
    const { call_id: id } = item;
    const type = asText(item.type);
    if (type === "compaction") hasSealedHistory = true;
    if (typeof id !== "string") continue;
    if (type.endsWith("_call_output")) {
      if (!made.has(id) && !hasSealedHistory)
        throw unpaired(`No tool call found for ${inWords(type)} with call_id`, id);
      open.delete(id);
    } else {
      made.add(id);
      if (ANSWERED_CALLS.has(type) && !item.async) open.set(id, item);
    }
  }
  for (const [id, { type, name }] of open) {
    if (!isAsync(tools, name)) throw unpaired(`No tool output found for ${inWords(asText(type))}`, id);
  }
}

/** Such a tool's calls may be answered in a later turn. */
function isAsync(tools: unknown, name: unknown): boolean {
  return asObjects(tools).some((tool) => (tool.name === name && tool.async) || isAsync(tool.tools, name));
}

function inWords(type: string): string {
  return type.slice(0, 100).replaceAll("_", " ");
}

function unpaired(problem: string, id: string): GatewayError {
  return new GatewayError(400, "invalid_request", `${problem} ${id.slice(0, 200)}.`, { param: "input" });
}
