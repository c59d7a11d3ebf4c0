import type { GatewayError } from "../../conversation/errors.ts";

const TYPE_BY_STATUS: Record<number, string> = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  409: "conflict_error",
  413: "request_too_large",
  429: "rate_limit_error",
  504: "timeout_error",
  529: "overloaded_error",
};

/** Claude Code compacts the conversation when it reads these words. */
const OVERFLOW = "prompt is too long";

export function writeError(error: GatewayError, requestId?: string): { status: number; body: unknown } {
  const { original, hints } = error.details;
  const status = error.code === "overloaded" || hints?.overloaded ? 529 : error.status;
  const needsRewording = error.code === "context_length_exceeded" && !error.message.startsWith(OVERFLOW);
  if (original?.format === "messages" && !needsRewording) return { status, body: original.body };
  const body = {
    type: "error",
    error: {
      type: TYPE_BY_STATUS[status] ?? (status < 500 ? "invalid_request_error" : "api_error"),
      message: needsRewording ? `${OVERFLOW}: ${error.message}` : error.message,
      details: { error_code: error.code, retryable: error.retryable, ...hints },
    },
    request_id: requestId,
  };
  return { status, body };
}
