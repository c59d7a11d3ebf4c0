// What the clouds share in turning a vendor's own request and reply into theirs and back.
import { type JsonObject, parseObject } from "../../conversation/json.ts";
import { JsonDocument } from "../../conversation/json-document.ts";
import type { ReplyFilter, ReplySink } from "../platform.ts";
import type { CallBody, ResponseHeaders } from "../provider.ts";

/** No cloud's own error is this long. */
const MOST_HELD_ERROR_BYTES = 256 * 1024;

export function bodyBytes(body: CallBody): Buffer {
  if (typeof body === "string") return Buffer.from(body);
  return Array.isArray(body) ? Buffer.concat(body) : body;
}

export function readBody(body: CallBody): JsonDocument {
  return new JsonDocument(bodyBytes(body));
}

/** Holds a JSON body back until it is whole. Where `rewrite` gives nothing, it goes on as it came. */
export function rewriteWhole(
  status: number,
  headers: ResponseHeaders,
  sink: ReplySink,
  rewrite: (body: JsonObject) => JsonObject | undefined,
): ReplyFilter {
  // The status goes ahead: it decides on failover even if the body breaks off.
  sink.onHeaders(status, { ...headers, "content-length": undefined });
  const chunks: Buffer[] = [];
  let room = status >= 400 ? MOST_HELD_ERROR_BYTES : Number.POSITIVE_INFINITY;
  return {
    push(chunk) {
      chunks.push(chunk);
      room -= chunk.length;
      if (room < 0) sink.onData(Buffer.concat(chunks.splice(0)));
    },
    finish() {
      if (room < 0) return;
      const original = Buffer.concat(chunks);
      // Google wraps the errors of a streaming route in an array.
      const body = parseObject(
        original
          .toString()
          .trim()
          .replace(/^\[(.*)\]$/s, "$1"),
      );
      const rewritten = body && rewrite(body);
      sink.onData(rewritten ? Buffer.from(JSON.stringify(rewritten)) : original);
    },
  };
}
