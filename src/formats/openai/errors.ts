import type { GatewayError } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";

const TYPE_BY_STATUS: Record<number, string> = {
  401: "authentication_error",
  402: "insufficient_quota",
  403: "permission_error",
  429: "rate_limit_error",
  504: "timeout_error",
};

/** The object that Chat and Responses put under `error`. */
export function errorObject(error: GatewayError): JsonObject {
  const { status, code, message, details } = error;
  const type = TYPE_BY_STATUS[status] ?? (status < 500 ? "invalid_request_error" : "server_error");
  return {
    message,
    type: code === "insufficient_quota" ? code : type,
    param: details.param ?? null,
    code,
    retryable: error.retryable,
    retry_after: details.retryAfter === undefined ? undefined : Math.ceil(details.retryAfter),
    ...details.hints,
  };
}

export function writeError(error: GatewayError): { status: number; body: unknown } {
  const { original } = error.details;
  const isOwn = original?.format === "chat" || original?.format === "responses";
  // Clients act on these codes, and compatible servers word them in their own ways.
  const needsCode = error.code === "context_length_exceeded" || error.status === 429;
  const body = isOwn && !needsCode ? original.body : { error: errorObject(error) };
  return { status: error.status === 529 ? 503 : error.status, body };
}
