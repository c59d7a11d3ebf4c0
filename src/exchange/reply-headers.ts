import type { Adjustment } from "../conversation/adjustments.ts";
import { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { stringifyJson } from "../conversation/json.ts";
import { CODECS } from "../formats/index.ts";
import type { ClientHeaders } from "./gateway.ts";

const LONGEST_HEADER = 2000;

/** OpenAI's SDK reads the first, and Anthropic's the second. */
export function idHeaders(requestId: string): Record<string, string> {
  return { "x-request-id": requestId, "request-id": requestId };
}

/** Field names come from the client, so only printable ASCII is let through. */
export function headerText(text: string): string {
  return text.replace(/[^\x20-\x7e]/g, "?").slice(0, LONGEST_HEADER);
}

export function describeAdjustments(adjustments: readonly Adjustment[]): string {
  return adjustments.map(({ field, change }) => `${field} (${change})`).join(", ");
}

/** Refuses a request that asks not to be adjusted, and would be. */
export function checkStrict(headers: ClientHeaders, adjustments: readonly Adjustment[]): void {
  if (String(headers["dragoman-strict"]).toLowerCase() !== "true") return;
  const hints = adjustments.filter(({ kind }) => kind === "hint");
  if (hints.length === 0) return;
  const message = `dragoman-strict is on, and this model needs these changes: ${describeAdjustments(hints)}. Make them, or drop the header.`;
  throw new GatewayError(400, "adjustment_needed", message, { param: hints[0]?.field });
}

/** An error as a whole HTTP reply in the client's format. */
export function errorReply(error: GatewayError, format: Format, requestId: string) {
  const { status, body } = CODECS[format].client.writeError(error, requestId);
  const headers = idHeaders(requestId);
  headers["x-should-retry"] = String(error.retryable);
  // Codex retries a 429 only if it is told when.
  const wait = error.details.retryAfter ?? (status === 429 && error.retryable ? 1 : undefined);
  if (wait !== undefined) headers["retry-after"] = String(Math.ceil(wait));
  return { status, headers, body: stringifyJson(body) };
}
