import { invalidRequest } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import { previousNotFound } from "./refusals.ts";
import type { ConversationMark, Step } from "./rows.ts";
import type { State } from "./state.ts";

/** All that came before a request's own input. */
export interface History {
  items: readonly JsonObject[];
  /** The bytes of the items as JSON. */
  size: number;
  /** The response that is continued. */
  previous?: Previous;
  /** Its chain, if it is stored. */
  steps?: readonly Step[];
  conversation?: ConversationMark;
  /** The compaction items that were made along the way. All that they sum up is in `items` too. */
  compactions?: readonly JsonObject[];
}

export interface Previous {
  id: string;
  model: string;
  isWarmUp?: boolean;
  tools(): unknown;
  channel?: string;
  /** The id of a whole copy that the channel's provider has. */
  providerId?: string;
}

/** A history that only a WebSocket holds. */
export interface UnstoredHistory extends History {
  previous: Previous;
  /** The bytes of its items and its tools. */
  heldSize: number;
}

export const NO_HISTORY: History = { items: [], size: 0 };

/** A function of its own, so that the closure keeps the tools alive and nothing else of their request. */
export function constantTools(tools: unknown): Previous["tools"] {
  return () => tools;
}

export async function storedHistory(state: State, keyId: string, id: string): Promise<History> {
  const { responses, conversations, checkSize } = state;
  const standing = await responses.standing(keyId, id);
  if (standing?.status === "in_progress")
    throw invalidRequest("previous_response_id", `${id} is still running. Wait until it has ended, or cancel it.`);
  const steps = standing && (await responses.chain(id));
  const [first, last] = [steps?.[0], steps?.at(-1)];
  if (!standing || !steps || !first || !last) throw previousNotFound(id);

  const mark = first.setup.conversation;
  const start = mark ? await conversations.read(mark.id, checkSize, mark.end) : NO_HISTORY;
  const items = [...start.items];
  const compactions: JsonObject[] = [];
  let { size } = start;
  for (const step of steps) {
    for (const item of step.items) items.push(item);
    if (step.compactions.length) compactions.push(...step.compactions);
    size += step.size;
  }
  checkSize(size);
  const { model, isWarmUp, shares } = last.setup;
  const isWhole = standing.status === "completed" || standing.status === "incomplete";
  const previous = {
    id,
    model,
    isWarmUp,
    tools: () => shares?.declared && responses.sharedValue(shares.declared),
    channel: standing.channel ?? undefined,
    providerId: (isWhole && standing.provider_id) || undefined,
  };
  return { items, size, previous, steps, compactions };
}

export async function conversationHistory(state: State, keyId: string, id: string): Promise<History> {
  const { conversations, checkSize } = state;
  await conversations.retrieve(keyId, id, "conversation");
  const { items, size, end } = await conversations.read(id, checkSize);
  return { items, size, conversation: { id, end } };
}
