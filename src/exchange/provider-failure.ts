import { GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { stringifyJson } from "../conversation/json.ts";
import { readProviderError } from "../formats/provider-error.ts";
import type { Provider, ResponseHeaders } from "../providers/provider.ts";

/** Failures of the account or the connection, whose messages say nothing about the request. */
const IMPERSONAL_CODES = new Set([
  "provider_credential_rejected",
  "insufficient_quota",
  "rate_limit_exceeded",
  "overloaded",
  "upstream_interrupted",
]);

/** An error in a provider's words. */
class ProviderError extends GatewayError {}

/** What may be kept of an error where no prompt may be: a provider's message can quote one. */
export function withoutQuotes(error: GatewayError): { code: string; message: string } {
  const source = error.code === "all_channels_failed" ? error.cause : error;
  if (!(source instanceof ProviderError) || IMPERSONAL_CODES.has(source.code)) return error;
  const message = `The provider answered ${source.status} ${source.code}. Its message is kept only with log.capture_bodies.`;
  return { code: error.code, message };
}

/** The error in a provider's answer of status 400 or more, free of its address and secrets. */
export function providerRefusal(
  provider: Provider,
  format: Format,
  status: number,
  headers: ResponseHeaders,
  text: string,
): GatewayError {
  const error = scrubbed(provider, readProviderError(format, parseErrorBody(text), status));
  error.details.retryAfter = retryAfterOf(headers) ?? error.details.retryAfter;
  if (headers["x-should-retry"] === "false") error.details.retryable = false;
  return error;
}

export function scrubbed(provider: Provider, error: GatewayError): GatewayError {
  const { original, param } = error.details;
  const originalText = original && stringifyJson(original.body);
  const isClean = originalText === undefined || provider.scrub(originalText) === originalText;
  const details = { ...error.details, param: param && provider.scrub(param), original: isClean ? original : undefined };
  return new ProviderError(error.status, provider.scrub(error.code), provider.scrub(error.message), details);
}

function parseErrorBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // A proxy's error page says nothing that its status does not.
    return { message: text.includes("<") ? "" : text.slice(0, 300) };
  }
}

function retryAfterOf(headers: ResponseHeaders): number | undefined {
  const stated = String(headers["retry-after"]);
  const candidates = [
    Number(headers["retry-after-ms"]) / 1000,
    Number(stated),
    (Date.parse(stated) - Date.now()) / 1000,
  ];
  const seconds = candidates.find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}
