// What the clouds share in turning a vendor's own request and reply into theirs and back.
import { type JsonObject, parseObject } from "../../conversation/json.ts";
import { JsonDocument } from "../../conversation/json-document.ts";
import type { ReplyFilter, ReplySink } from "../platform.ts";
import type { CallBody, ResponseHeaders } from "../provider.ts";

export function bodyBytes(body: CallBody): Buffer {
  if (typeof body === "string") return Buffer.from(body);
  return Array.isArray(body) ? Buffer.concat(body) : body;
}

export function readBody(body: CallBody): JsonDocument {
  return new JsonDocument(bodyBytes(body));
}

/** Holds a JSON reply back until it is whole. Where `rewrite` gives nothing, it goes on as it came. */
export function rewriteWhole(
  status: number,
  headers: ResponseHeaders,
  sink: ReplySink,
  rewrite: (body: JsonObject) => JsonObject | undefined,
): ReplyFilter {
  const chunks: Buffer[] = [];
  return {
    push: (chunk) => chunks.push(chunk),
    finish() {
      const original = Buffer.concat(chunks);
      // Google wraps the errors of a streaming route in an array.
      const body = parseObject(
        original
          .toString()
          .trim()
          .replace(/^\[(.*)\]$/s, "$1"),
      );
      const rewritten = body && rewrite(body);
      const bytes = rewritten ? Buffer.from(JSON.stringify(rewritten)) : original;
      sink.onHeaders(status, { ...headers, "content-length": String(bytes.length) });
      sink.onData(bytes);
    },
  };
}
