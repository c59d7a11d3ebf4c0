// What Bedrock and Vertex share in serving Claude.
import type { JsonObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";

/** The clouds know these models only by their dates. Later models have none. */
const DATES: Record<string, string> = {
  "claude-haiku-4-5": "20251001",
  "claude-opus-4-0": "20250514",
  "claude-opus-4-1": "20250805",
  "claude-opus-4-5": "20251101",
  "claude-sonnet-4-0": "20250514",
  "claude-sonnet-4-5": "20250929",
};
const FIRST_PARTY_ID = /^(claude(?:-[a-z]+|-\d{1,2})+)(?:-(\d{8}))?$/;

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  408: "timeout_error",
  413: "request_too_large",
  429: "rate_limit_error",
  503: "overloaded_error",
  504: "timeout_error",
};

/** Undefined for an id that is already in a cloud's spelling. */
export function firstPartyId(model: string): { name: string; date: string | undefined } | undefined {
  const [, name, date] = FIRST_PARTY_ID.exec(model) ?? [];
  return name === undefined ? undefined : { name: name.replace(/-0$/, ""), date: date ?? DATES[name] };
}

/** A cloud's own error in Anthropic's envelope, or undefined for one that is in it already. */
export function inAnthropicEnvelope(status: number, body: JsonObject): JsonObject | undefined {
  if (body.type === "error") return undefined;
  const text = asText(body.message ?? body.Message ?? asObject(body.error).message) || `Status ${status}.`;
  // Clients recognise an overflow by Anthropic's wording.
  const message = /^input is too long/i.test(text) ? `prompt is too long: ${text}` : text;
  return { type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } };
}
