import type { Failure } from "../refusal.ts";
import { newId } from "../values.ts";

const types: Record<number, string> = {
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

export const messages = {
  401: "invalid x-api-key",
  429: "This request would exceed the rate limit for your organization. Please try again later.",
  500: "Internal server error",
  529: "Overloaded",
};

export function envelope({ status, message, code }: Failure) {
  const type = types[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  return {
    type: "error",
    error: { type, message, ...(code && { details: { error_code: code } }) },
    request_id: newId("req_"),
  };
}
