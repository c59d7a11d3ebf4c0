// The gateway's own `compaction` item. Clients store it, so every later version must read this one.
import * as z from "zod/mini";
import { invalidRequest } from "../conversation/errors.ts";
import { mintId } from "../conversation/ids.ts";
import { type JsonObject, parseObject, stringifyJson } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import { userMessage } from "./items.ts";

const HEADER = "dgcmp:1:";
/** `dgcmp:` in base64. */
const ANY_VERSION = "ZGdjbXA6";
const INTRODUCTION = "The conversation so far has been replaced by this summary of it. Carry on from here.\n\n";

const contentSchema = z.object({
  summary: z.string(),
  /** The content of the user's last messages. Where it is given, the user's messages before the item are replaced too. */
  latest: z.optional(z.array(z.unknown())),
});

export function compactionItem(content: z.infer<typeof contentSchema>): JsonObject {
  const encrypted_content = Buffer.from(HEADER + stringifyJson(content)).toString("base64");
  return { id: mintId("cmp"), type: "compaction", encrypted_content };
}

export function isOwnCompaction(item: JsonObject): boolean {
  return item.type === "compaction" && asText(item.encrypted_content).startsWith(ANY_VERSION);
}

export function isFromUser({ role, type }: JsonObject): boolean {
  return role === "user" || type === "agent_message";
}

/** What sets the model up, as opposed to what was said. A summary replaces none of it. */
export function isStanding({ role, type }: JsonObject): boolean {
  return role === "system" || role === "developer" || type === "additional_tools" || type === "configuration_update";
}

/** The items as a model reads them: the gateway's last compaction becomes a message, in place of what it sums up. */
export function openCompaction(items: JsonObject[]): JsonObject[] {
  const at = items.findLastIndex(isOwnCompaction);
  if (at < 0) return items;
  const text = Buffer.from(asText(items[at]?.encrypted_content), "base64").toString();
  const content = text.startsWith(HEADER) && contentSchema.safeParse(parseObject(text.slice(HEADER.length))).data;
  if (!content)
    throw invalidRequest("input", "a compaction item is damaged, or comes from a later version of the gateway.");
  const { summary, latest } = content;
  return items
    .slice(0, at)
    .filter((item) => isStanding(item) || (!latest && isFromUser(item)))
    .concat(userMessage(INTRODUCTION + summary), (latest ?? []).map(userMessage), items.slice(at + 1));
}
