// Compaction for models whose provider has none: the model itself is asked for a summary.
import * as z from "zod/mini";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import { estimateInput } from "../conversation/estimate.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import type { Reply } from "../conversation/reply.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { textOf } from "../conversation/turns.ts";
import { check } from "../formats/reading.ts";
import type { ServedModel } from "../routing/served-model.ts";
import { isFromUser, isStanding } from "./compaction-item.ts";
import { userMessage } from "./items.ts";
import { type Resolved, withItems } from "./resolve.ts";

const PROMPT = [
  "Pause the work. This conversation is about to be replaced by a summary, and you will carry on from that alone.",
  "Write the summary now: what the user wants, with every constraint; what has been done, found and decided;",
  "the exact names, paths, values and errors that still matter; and what comes next.",
  "Call no tools, and reply with nothing but the summary.",
].join(" ");

/** Stands in for the window of a model that does not state one. */
const USUAL_WINDOW = 128_000;
const USUAL_SHARE_OF_WINDOW = 0.8;
const MOST_RETAINED_CHARACTERS = 80_000;

const contextManagement = z.array(
  z.object({ type: z.literal("compaction"), compact_threshold: z.nullish(z.int().check(z.gte(1000))) }),
);

/** Whether the request's last item asks for a compaction instead of an answer. */
export function isTriggered({ items }: Resolved): boolean {
  const at = items.findIndex(({ type }) => type === "compaction_trigger");
  if (at >= 0 && at < items.length - 1) throw invalidRequest("input", "a compaction_trigger must be the last item.");
  return at >= 0;
}

/** Whether `context_management` calls for a compaction, and there is an earlier turn to sum up. */
export function isOverThreshold({ request }: Resolved, model: ServedModel): boolean {
  const [rule] = check(contextManagement, request.body.context_management, "context_management");
  if (!rule || !request.turns.some(({ role }) => role === "assistant")) return false;
  const threshold = rule.compact_threshold ?? (model.traits.contextWindow ?? USUAL_WINDOW) * USUAL_SHARE_OF_WINDOW;
  return estimateInput(request) > threshold;
}

/** The content of the user's messages that are still to be answered. */
export function latestWords(items: readonly JsonObject[]): unknown[] {
  const start = items.findLastIndex((item) => !isFromUser(item) && !isStanding(item)) + 1;
  return items.slice(start).flatMap((item) => (isFromUser(item) ? [item.content] : []));
}

/** What goes beside a summary as it was: the set-up, and as many of the user's latest messages as are small. */
export function retainedItems(items: readonly JsonObject[]): JsonObject[] {
  let room = MOST_RETAINED_CHARACTERS;
  const isRetained = (item: JsonObject) => {
    if (!isFromUser(item)) return isStanding(item);
    room -= stringifyJson(item).length;
    return room >= 0;
  };
  return items.toReversed().filter(isRetained).reverse();
}

/** It keeps the request's tools and settings, so that it is read from the prompt cache. */
export function summaryRequest(resolved: Resolved): ClientRequest {
  const { request, items } = resolved;
  const input = [...items.filter(({ type }) => type !== "compaction_trigger"), userMessage(PROMPT)];
  return withItems(resolved, input, {
    tool_choice: request.tools.length || request.body.tools ? "none" : undefined,
    store: false,
    stream: undefined,
    stream_options: undefined,
    text: undefined,
    max_output_tokens: undefined,
    context_management: undefined,
  }).request;
}

export function summaryIn({ reason, parts }: Reply): string {
  const summary = textOf(parts).trim();
  if (summary && reason === "stop") return summary;
  const message = `The model did not write a whole summary (${reason}), so nothing was compacted. Try again.`;
  throw new GatewayError(502, "compaction_failed", message);
}
