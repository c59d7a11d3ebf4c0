// The failures that any route can meet, and how the operator hears of them.
import { GatewayError } from "../conversation/errors.ts";
import type { Gateway } from "./gateway.ts";

export function clientLeft(): GatewayError {
  return new GatewayError(499, "client_closed_request", "The client left before the reply was complete.");
}

export function shuttingDown(): GatewayError {
  return new GatewayError(503, "shutting_down", "The gateway is shutting down. Try again.", { retryAfter: 1 });
}

/** Logs the cause of an error that is the gateway's own fault, which the client is not shown. */
export function logIfInternal({ log }: Gateway, requestId: string, error: GatewayError): void {
  if (error.code === "internal_error") log.error({ request_id: requestId, err: error.cause }, "A request failed.");
}

/** Reports a request that ends without a bill. */
export function reportRefusal(gateway: Gateway, requestId: string, error: GatewayError): void {
  logIfInternal(gateway, requestId, error);
  gateway.onRefusal?.(requestId, error);
}
