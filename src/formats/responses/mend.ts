import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import { isMinted } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObjects, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Mending } from "../codec.ts";
import { changedMembers } from "../patching.ts";
import { writeSettings } from "./write-request.ts";

/** Items that the provider cannot take without an id of its own. */
const NEEDS_OWN_ID = new Set<unknown>(["reasoning", "web_search_call", "image_generation_call"]);

export function mend(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body, settings: asked } = request;
  const { settings, callIds, dropReasoning } = mending;
  const changes =
    settings === asked ? {} : changedMembers(body, writeSettings(asked, target), writeSettings(settings, target));
  if (body.model !== target.model) changes.model = target.model;
  if (mending.searchCap) changes.max_tool_calls = mending.searchCap;
  if (Array.isArray(body.input) && (request.translatedHistory || callIds.size || dropReasoning)) {
    changes.input = asObjects(body.input).flatMap((item) => mendItem(item, mending) ?? []);
  }
  return changes;
}

function mendItem(item: JsonObject, { callIds, dropReasoning }: Mending): JsonObject | undefined {
  const wasTranslated = isMinted(item.id) || isCarrier(item.encrypted_content);
  if (wasTranslated ? NEEDS_OWN_ID.has(item.type) : dropReasoning && item.type === "reasoning") return undefined;
  // An item that keeps its id is refused once the reasoning before it has gone.
  const losesId = wasTranslated || (dropReasoning && (item.type === "message" || item.type === "function_call"));
  return { ...item, id: losesId ? undefined : item.id, call_id: callIds.get(asText(item.call_id)) ?? item.call_id };
}
