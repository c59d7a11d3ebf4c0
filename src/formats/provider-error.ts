// Providers share an error's outline but not its envelope, and a server may use another vendor's. So one reader does all.
import { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { isObject, type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asObject, asObjects, asText } from "../conversation/loose.ts";

const STATUS_BY_NAME = new Map([
  ["invalid_request_error", 400],
  ["invalid_prompt", 400],
  ["context_length_exceeded", 400],
  ["authentication_error", 401],
  ["invalid_api_key", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
  ["insufficient_quota", 429],
  ["server_is_overloaded", 503],
  ["timeout_error", 504],
  ["overloaded_error", 529],
]);

const OVERFLOW =
  /prompt is too long|input is too long|(?<!search_)context[ _](?:length|window|size)|maximum context|input token count.{0,40} exceeds/i;
// A message can quote a client, whose words must not make the account look broken. So only its opening words count,
// and not where they are the name of a field at fault.
const OUT_OF_CREDIT =
  /^\S*(?:insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_exceeded) |^\S* (?:Your credit balance is too low|You have reached your specified[a-z ]* API usage limits)(?!.*: )/i;
const BAD_KEY = /^\S* API key (?:not valid|expired)(?!.*: )/i;
/** A 403 with these words is about the request, not the credential. */
const FORBIDDEN_REQUEST = /\bfile\b|cached ?content|moderation|flagged/i;
const CLIENT_FAULT_CODE = /image|_policy/;

/** Reads an error body. `httpStatus` is absent for an error that arrived under status 200. */
export function readProviderError(format: Format, body: unknown, httpStatus?: number): GatewayError {
  const envelope = asObject(Array.isArray(body) ? body[0] : body);
  const error = isObject(envelope.error) ? envelope.error : envelope;
  const name = asText(error.code) || asText(error.type);
  const status = httpStatus ?? statusOf(error, name);
  const message = messageOf(error) || `The provider answered with status ${status}.`;
  const code = classify(status, `${name} ${message}`) ?? (asText(error.code) || defaultCode(status));
  const isVerbatim = httpStatus !== undefined && isObject(envelope.error) && code !== "provider_credential_rejected";
  return new GatewayError(code === "context_length_exceeded" ? 400 : status, code, message, {
    param: asText(error.param) || undefined,
    retryable: code === "insufficient_quota" ? false : undefined,
    retryAfter: retryDelayOf(error),
    original:
      isVerbatim || (format === "messages" && envelope.type === "error") ? { format, body: envelope } : undefined,
  });
}

/** The error for a reply that arrived, and that the provider itself marks as unusable. */
export function failedGeneration(reason: string, explanation = ""): GatewayError {
  return new GatewayError(502, "generation_failed", `The model failed to answer (${reason}). ${explanation}`.trim());
}

function statusOf(error: JsonObject, name: string): number {
  const given = error.status_code ?? error.code;
  const stated = typeof given === "number" ? given : Number(asText(given));
  if (Number.isInteger(stated) && stated >= 400 && stated < 600) return stated;
  return (
    STATUS_BY_NAME.get(name) ?? STATUS_BY_NAME.get(asText(error.type)) ?? (CLIENT_FAULT_CODE.test(name) ? 400 : 500)
  );
}

function messageOf(error: JsonObject): string {
  const stated = error.message ?? error.error ?? error.detail ?? "";
  // OpenRouter puts the cause here, behind "Provider returned error".
  const cause = asText(asObject(error.metadata).raw);
  const message = typeof stated === "string" ? stated : stringifyJson(stated);
  return (cause ? `${message}: ${cause}` : message).slice(0, 4000);
}

function classify(status: number, words: string): string | undefined {
  if ((status === 400 || status === 413 || status === 422) && OVERFLOW.test(words)) return "context_length_exceeded";
  if (status === 402 || OUT_OF_CREDIT.test(words)) return "insufficient_quota";
  if (status === 401 || (status === 403 && !FORBIDDEN_REQUEST.test(words)) || (status === 400 && BAD_KEY.test(words))) {
    return "provider_credential_rejected";
  }
  if (status === 429) return "rate_limit_exceeded";
  return status === 529 || (status >= 500 && /overloaded/i.test(words)) ? "overloaded" : undefined;
}

function defaultCode(status: number): string {
  if (status >= 500) return "upstream_error";
  return status === 404 ? "not_found" : "invalid_request";
}

function retryDelayOf(error: JsonObject): number | undefined {
  for (const detail of asObjects(error.details)) {
    const seconds = Number.parseFloat(asText(detail.retryDelay));
    if (seconds >= 0) return seconds;
  }
  return undefined;
}
