import { invalidRequest } from "../../conversation/errors.ts";
import type { ServedModel } from "../../routing/served-model.ts";

const LARGEST_PAGE = 1000;

/** Zero asks for the usual size, and a size above the largest gets the largest. */
export function pageSize(query: URLSearchParams, param: string, usual: number): number {
  const text = query.get(param) ?? "0";
  if (!/^\d+$/.test(text)) throw invalidRequest(param, `must be a whole number from 1 to ${LARGEST_PAGE}`);
  return Math.min(Number(text) || usual, LARGEST_PAGE);
}

/** Where the model that a cursor names stands in the list. */
export function positionOf(models: readonly ServedModel[], id: string, param: string): number {
  const position = models.findIndex((model) => model.id === id);
  if (position < 0) throw invalidRequest(param, "names no model in this list. Start again from the first page.");
  return position;
}
