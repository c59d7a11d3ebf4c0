import { invalidRequest } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import { notFound } from "./refusals.ts";

export interface PageRequest {
  limit: number;
  order: "asc" | "desc";
  after: string | undefined;
}

export function readPageRequest(query: URLSearchParams): PageRequest {
  const limit = Number(query.get("limit") ?? 20);
  const order = query.get("order") ?? "desc";
  if (!Number.isInteger(limit) || limit < 1 || limit > 100)
    throw invalidRequest("limit", "must be a whole number from 1 to 100.");
  if (order !== "asc" && order !== "desc") throw invalidRequest("order", 'must be "asc" or "desc".');
  return { limit, order, after: query.get("after") || undefined };
}

/** `items` start at the page, and run past it if there are more. */
export function listOf(items: readonly JsonObject[], limit = items.length): JsonObject {
  const data = items.slice(0, limit);
  const [first_id = null, last_id = null] = [data[0]?.id, data.at(-1)?.id];
  return { object: "list", data, first_id, last_id, has_more: items.length > limit };
}

export function pageOf(items: readonly JsonObject[], { limit, order, after }: PageRequest): JsonObject {
  const ordered = order === "asc" ? items : items.toReversed();
  // The last, so that paging ends even where a client has repeated an id.
  const start = after ? ordered.findLastIndex(({ id }) => id === after) + 1 : 0;
  if (after && start === 0) throw notFound("Item", after, "after");
  return listOf(ordered.slice(start), limit);
}
