// Turns a request that names stored state into a plain one that any model can be sent.
import * as z from "zod/mini";
import type { Key } from "../accounts/key.ts";
import { invalidRequest } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../conversation/loose.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { anyText, check, optionalFlag, optionalText, textOrObjects } from "../formats/reading.ts";
import { builtInBy } from "../formats/responses/built-in-tools.ts";
import { readRequest } from "../formats/responses/read-request.ts";
import type { ServedModel } from "../routing/served-model.ts";
import { isOwnCompaction, openCompaction } from "./compaction-item.ts";
import { conversationHistory, type History, NO_HISTORY, storedHistory } from "./history.ts";
import { checkCalls, isReference, userMessage } from "./items.ts";
import { compactsNatively } from "./native.ts";
import { dereference } from "./references.ts";
import type { State } from "./state.ts";

const stateFields = z.object({
  input: z.nullish(textOrObjects),
  previous_response_id: optionalText,
  conversation: z.nullish(z.union([anyText, z.object({ id: anyText })], "expected an id")),
  background: optionalFlag,
});

const PORTABLE_TOOLS = new Set<unknown>(["function", "custom", "namespace"]);

export interface Resolved {
  /** Its body names no stored state. It is the client's own object if nothing had to change. */
  request: ClientRequest;
  /** The request's own items, with references resolved. */
  input: JsonObject[];
  /** Those and the history's, as the model reads them. */
  items: JsonObject[];
  history: History;
  /** The members of the response that repeat what the client sent, where the body no longer says so. */
  echo: JsonObject;
  /** At least the size of the body in bytes, less that of the client's own. Absent where it is not known. */
  addedSize?: number;
}

export interface ResolveOptions {
  /** A history that is held outside the database. */
  recalled?: History;
  /** Calls may be left open, as no model will read the request. */
  isWarmUp?: boolean;
}

export async function resolve(
  state: State,
  key: Key,
  given: JsonObject,
  options: ResolveOptions = {},
): Promise<Resolved> {
  const fields = check(stateFields, given, "");
  const { previous_response_id: previousId } = fields;
  const conversationId = typeof fields.conversation === "string" ? fields.conversation : fields.conversation?.id;
  const changes: JsonObject = {};
  const echo: JsonObject = {};

  let history = NO_HISTORY;
  if (typeof previousId === "string") {
    if (conversationId) throw invalidRequest("conversation", "cannot be combined with previous_response_id.");
    history = options.recalled ?? (await storedHistory(state, key.id, previousId));
    if (history.compactions?.length)
      history = readableBy(state.gateway.router.find(asText(given.model))?.model, history);
    changes.previous_response_id = undefined;
    echo.previous_response_id = previousId;
  } else if (conversationId !== undefined) {
    history = await conversationHistory(state, key.id, conversationId);
    changes.conversation = undefined;
    echo.conversation = { id: conversationId };
  }

  const own = typeof fields.input === "string" ? [userMessage(fields.input)] : (fields.input ?? []);
  const input = own.some(isReference) ? await dereference(state, key.id, own) : own;
  const items = openCompaction(history === NO_HISTORY ? input : history.items.concat(input));
  if (items !== own || (options.isWarmUp && !fields.input)) changes.input = items;
  if (fields.background) Object.assign(changes, { background: undefined, background_options: undefined, stream: true });
  if (asObject(given.prompt_cache_options).comparison_response_id)
    changes.prompt_cache_options = await withProviderComparison(state, key, asObject(given.prompt_cache_options));
  if (history.previous && asList(given.tools).length === 0) await inheritTools(given, history, items, changes, echo);

  const body = Object.keys(changes).length ? { ...given, ...changes } : given;
  const request = read(body, history.items.length ? input : undefined);
  if (!options.isWarmUp) checkCalls(items, body.tools);
  const isSizeKnown = input === own && !changes.tools && !own.some(isOwnCompaction);
  return { request, input, items, history, echo, addedSize: isSizeKnown ? history.size : undefined };
}

/** The same request over other items. */
export function withItems(resolved: Resolved, items: JsonObject[], changes?: JsonObject): Resolved {
  const request = readRequest({ ...resolved.request.body, input: items, ...changes });
  return { ...resolved, request, items, addedSize: undefined };
}

/** A provider's compaction opens only there. Any other model reads the turns that it stood for. */
function readableBy(model: ServedModel | undefined, history: History): History {
  if (model && compactsNatively(model)) return history;
  const sealed = new Set(history.compactions?.filter((item) => !isOwnCompaction(item)));
  return { ...history, items: history.items.filter((item) => !sealed.has(item)) };
}

/** A fault in the request's own items is named by its place among them, not by its place after the history. */
function read(body: JsonObject, ownItems: JsonObject[] | undefined): ClientRequest {
  try {
    return readRequest(body);
  } catch (error) {
    if (ownItems) readRequest({ ...body, input: ownItems });
    throw error;
  }
}

/**
 * Tools are part of the prefix that caches and signed reasoning depend on, so they are sent again and ruled out.
 * A warm-up declares its tools for the turn that follows, where they stay in force.
 */
async function inheritTools(
  given: JsonObject,
  { previous }: History,
  items: readonly JsonObject[],
  changes: JsonObject,
  echo: JsonObject,
): Promise<void> {
  const choice = given.tool_choice ?? "auto";
  const hasOtherTools = items.some(({ type }) => type === "additional_tools");
  if (!previous || (!previous.isWarmUp && (hasOtherTools || (choice !== "auto" && choice !== "none")))) return;
  const tools = asObjects(await previous.tools()).filter(
    ({ type }) => previous.model === given.model || PORTABLE_TOOLS.has(type) || builtInBy("name", type),
  );
  if (tools.length === 0) return;
  changes.tools = tools;
  if (previous.isWarmUp) return;
  changes.tool_choice = "none";
  Object.assign(echo, { tools: [], tool_choice: choice });
}

/** Cache diagnostics name a response to compare with, which only the provider's own id can do. */
async function withProviderComparison({ responses }: State, key: Key, options: JsonObject): Promise<JsonObject> {
  const standing = await responses.standing(key.id, String(options.comparison_response_id));
  return { ...options, comparison_response_id: standing?.provider_id ?? undefined };
}
