import { randomUUID } from "node:crypto";
import type { JsonObject } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";

const PREFIX = "resp_dg";
const RESPONSE_ID = /^resp_dg[0-9a-f]{25}$/;
const INPUT_ITEM_ID = /^[a-z]+_dg([0-9a-f]{25})([0-9a-f]{5})$/;
const ITEM_PREFIXES = new Map([
  ["message", "msg"],
  ["reasoning", "rs"],
  ["function_call", "fc"],
  ["function_call_output", "fco"],
  ["compaction", "cmp"],
]);

/** The time, then 56 random bits. Ids sort by age, so new rows go at the end of their table. */
export function newResponseId(): string {
  const random = randomUUID();
  return idAt(Date.now()) + random.slice(0, 8) + random.slice(-6);
}

/** Sorts after every response that was made before this time, and before every other. */
export function idAt(time: number): string {
  return PREFIX + Math.max(0, Math.floor(time)).toString(16).padStart(11, "0");
}

export function isResponseId(id: string): boolean {
  return RESPONSE_ID.test(id);
}

export function prefixOf(item: JsonObject): string {
  return ITEM_PREFIXES.get(asText(item.type) || "message") ?? "item";
}

/** An input item that came without an id is named after its place, so it needs no row of its own. */
export function inputItemId(responseId: string, item: JsonObject, index: number): string {
  return (
    asText(item.id) || `${prefixOf(item)}_dg${responseId.slice(PREFIX.length)}${index.toString(16).padStart(5, "0")}`
  );
}

/** The response that would hold this id as one of its input items. */
export function responseOfInputItem(id: string): string | undefined {
  const stem = INPUT_ITEM_ID.exec(id)?.[1];
  return stem && PREFIX + stem;
}
