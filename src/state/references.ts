import { createHash } from "node:crypto";
import { invalidRequest } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import { sizeOf } from "../providers/provider.ts";
import { disowned, hasRawText, type ItemFinder, isBareReasoning, isReference, withoutId } from "./items.ts";
import { notFound } from "./refusals.ts";
import type { State } from "./state.ts";

const IDS_AT_ONCE = 500;

/**
 * Puts the key's own stored items in place of references to them. No other id is left for a provider to look up,
 * since every key shares the operator's account there.
 */
export async function dereference(state: State, keyId: string, items: readonly JsonObject[]): Promise<JsonObject[]> {
  const known = await lookUp(state, keyId, items.filter(isReference));
  const used = new Set<string>();
  let hasLostReasoning = false;
  const resolved = items.map((item) => {
    if (!isReference(item)) return item;
    const id = asText(item.id);
    const stored = known.get(id);
    if (stored) {
      // A short list could otherwise stand for any amount of text.
      if (used.has(id)) throw invalidRequest("input", `Duplicate item found with id ${id}. Refer to each item once.`);
      used.add(id);
      return stored;
    }
    if (!isBareReasoning(item)) throw notFound("Item", id, "input");
    // Servers of open models need some id beside the text, and any will do.
    if (hasRawText(item)) return { ...item, id: `rs_${createHash("sha256").update(id).digest("hex").slice(0, 40)}` };
    hasLostReasoning = true;
    return disowned(item);
  });
  return hasLostReasoning ? resolved.map(withoutId) : resolved;
}

async function lookUp(state: State, keyId: string, references: readonly JsonObject[]) {
  const ids = [...new Set(references.map(({ id }) => asText(id)))];
  const known = new Map<string, JsonObject>();
  let size = 0;
  const found: ItemFinder = (id, item) => {
    size += sizeOf(stringifyJson(item));
    state.checkSize(size);
    known.set(id, item);
  };
  for (let start = 0; start < ids.length; start += IDS_AT_ONCE) {
    for (const source of [state.responses, state.conversations]) {
      const missing = ids.slice(start, start + IDS_AT_ONCE).filter((id) => !known.has(id));
      if (missing.length) await source.findItems(keyId, missing, found);
    }
  }
  return known;
}
