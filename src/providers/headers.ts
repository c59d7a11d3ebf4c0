import type { Format } from "../conversation/format.ts";
import type { RequestHeaders } from "./provider.ts";

export const DEFAULT_ANTHROPIC_VERSION = "2023-06-01";

/** Only the operator says who is calling, and only the transport how the bytes travel. */
const RESERVED =
  /^(?:authorization|(?:x-|x-goog-)?api-key|cookie|openai-(?:organization|project)|anthropic-workspace-id|x-goog-user-project|host|connection|keep-alive|transfer-encoding|upgrade|expect|accept-encoding|proxy-.*)$/;

/** What every request in one format, with one credential, carries. */
export function standingHeaders(format: Format, key: RequestHeaders, operator: RequestHeaders): RequestHeaders {
  const headers: RequestHeaders = { "content-type": "application/json", "user-agent": "dragoman", ...key };
  if (format === "messages") headers["anthropic-version"] = DEFAULT_ANTHROPIC_VERSION;
  for (const [name, value] of Object.entries(operator)) headers[name.toLowerCase()] = value;
  return headers;
}

export function withCallerHeaders(standing: RequestHeaders, caller: RequestHeaders | undefined): RequestHeaders {
  if (caller === undefined) return standing;
  const headers = { ...standing };
  for (const key in caller) {
    const name = key.toLowerCase();
    const value = caller[key];
    if (value === undefined || RESERVED.test(name)) continue;
    const merge = name === "anthropic-beta" && headers[name] !== undefined;
    headers[name] = merge ? listedBetas(`${headers[name]},${value}`).join(",") : value;
  }
  return headers;
}

export function listedBetas(header: string): string[] {
  return [...new Set(header.match(/[^\s,]+/g))];
}

export function bearer(token: string): RequestHeaders {
  return { authorization: `Bearer ${token}` };
}

/** The header in which each vendor's own API takes a key. */
export function vendorKeyHeaders(key: string, format: Format): RequestHeaders {
  if (format === "messages") return { "x-api-key": key };
  return format === "gemini" ? { "x-goog-api-key": key } : bearer(key);
}
