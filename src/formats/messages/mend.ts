import type { Target } from "../../catalog/target.ts";
import { isCarrier } from "../../conversation/carrier.ts";
import { isMinted } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObjects, asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import type { Turn } from "../../conversation/turns.ts";
import type { Mending } from "../codec.ts";
import { mendSettings } from "../patching.ts";
import { hasForeignCitation } from "./content-blocks.ts";
import { writeSettings } from "./write-request.ts";

export function mend(request: ClientRequest, target: Target, mending: Mending): JsonObject {
  const { body } = request;
  const { callIds, dropReasoning } = mending;
  const changes = mendSettings(request, mending.settings, target, writeSettings);
  if (mending.searchCap) {
    const cap = (tool: JsonObject) =>
      asText(tool.type).startsWith("web_search_") ? { ...tool, max_uses: mending.searchCap } : tool;
    changes.tools = asObjects(body.tools).map(cap);
  }
  // Compatible servers leave their thinking unsigned, which Claude refuses.
  const dropUnsigned = target.traits.vendor === "anthropic" && request.turns.some(hasUnsignedReasoning);
  if (dropUnsigned) mending.adjustments.foreignReasoning();
  if (request.translatedHistory || dropUnsigned || callIds.size || dropReasoning) {
    changes.messages = asObjects(body.messages).flatMap((message) => {
      if (!Array.isArray(message.content)) return message;
      const content = mapSome(asObjects(message.content), (block) => mendBlock(block, mending, dropUnsigned));
      return content.length ? { ...message, content } : [];
    });
  }
  return changes;
}

function hasUnsignedReasoning({ parts }: Turn): boolean {
  return parts.some((part) => part.type === "reasoning" && !part.native);
}

function mendBlock(
  block: JsonObject,
  { callIds, dropReasoning }: Mending,
  dropUnsigned: boolean,
): JsonObject | undefined {
  switch (block.type) {
    case "thinking":
      return dropReasoning || isCarrier(block.signature) || (dropUnsigned && !block.signature) ? undefined : block;
    case "redacted_thinking":
      return dropReasoning ? undefined : block;
    case "server_tool_use":
    case "web_search_tool_result":
      return isMinted(block.id ?? block.tool_use_id) ? undefined : block;
    case "tool_use":
      return { ...block, id: callIds.get(asText(block.id)) ?? block.id };
    case "tool_result":
      return { ...block, tool_use_id: callIds.get(asText(block.tool_use_id)) ?? block.tool_use_id };
    case "text":
      // Other vendors' models write blank text, which Anthropic refuses.
      if (!asText(block.text).trim()) return undefined;
      return hasForeignCitation(block) ? { ...block, citations: undefined } : block;
    default:
      return block;
  }
}
