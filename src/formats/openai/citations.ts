import type { JsonObject } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import type { Citation } from "../../conversation/turns.ts";
import { count } from "../../conversation/usage.ts";

export function readCitation(fields: JsonObject): Citation {
  return {
    url: asText(fields.url),
    title: asText(fields.title),
    start: count(fields.start_index),
    end: count(fields.end_index),
  };
}

/** `offset` is where the cited part begins in the text that the client sees. */
export function writeCitation({ url, title, start, end }: Citation, offset: number): JsonObject {
  return { url, title, start_index: offset + start, end_index: offset + end };
}
