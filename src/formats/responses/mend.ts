import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import { isMinted } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asList, asObjects, asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Mending } from "../codec.ts";
import { mendSettings } from "../patching.ts";
import { writeSettings } from "./write-request.ts";

/** Items that the provider cannot take without an id of its own. */
const NEEDS_OWN_ID = new Set<unknown>(["reasoning", "web_search_call", "image_generation_call"]);

export function mend(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body } = request;
  const { callIds, dropReasoning } = mending;
  const changes = mendSettings(request, mending.settings, target, writeSettings);
  if (mending.searchCap) changes.max_tool_calls = mending.searchCap;
  const items = asObjects(body.input);
  const hasStrangers = target.traits.vendor === "openai" && items.some(isFromCompatibleServer);
  if (hasStrangers) mending.adjustments.recovery("history", "another server's reasoning and ids left out");
  if (items.length && (request.translatedHistory || hasStrangers || callIds.size || dropReasoning)) {
    changes.input = mapSome(items, (item) => mendItem(item, mending, hasStrangers && isFromCompatibleServer(item)));
  }
  return changes;
}

/** OpenAI refuses reasoning in plain text, and a call whose id is not in its own form. */
function isFromCompatibleServer({ type, id, content, encrypted_content }: JsonObject): boolean {
  if (type === "reasoning") return asList(content).length > 0 && !encrypted_content;
  return type === "function_call" && typeof id === "string" && !id.startsWith("fc");
}

function mendItem(item: JsonObject, { callIds, dropReasoning }: Mending, isStranger: boolean): JsonObject | undefined {
  const isForeign = isStranger || isMinted(item.id) || isCarrier(item.encrypted_content);
  if (isForeign ? NEEDS_OWN_ID.has(item.type) : dropReasoning && item.type === "reasoning") return undefined;
  // An item that keeps its id is refused once the reasoning before it has gone.
  const losesId = isForeign || (dropReasoning && (item.type === "message" || item.type === "function_call"));
  return { ...item, id: losesId ? undefined : item.id, call_id: callIds.get(asText(item.call_id)) ?? item.call_id };
}
