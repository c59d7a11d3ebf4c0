import type { Format } from "./format.ts";

export interface ErrorDetails {
  /** The request field at fault, in the client's own spelling. */
  param?: string;
  /** Whether repeating the request can help. Without it, the status decides. */
  retryable?: boolean;
  /** Seconds to wait before repeating the request. */
  retryAfter?: number;
  /** Further members of the error object that an agent can act on, such as `did_you_mean`. */
  hints?: Record<string, unknown>;
  /** The provider's own error body, which a client of the same format receives as it is. */
  original?: { format: Format; body: unknown };
  cause?: unknown;
}

/** A failure that a client may see. Each format writes it in its own envelope. */
export class GatewayError extends Error {
  readonly status: number;
  /** A stable name for the cause, such as `model_not_found` or `context_length_exceeded`. */
  readonly code: string;
  readonly details: ErrorDetails;

  constructor(status: number, code: string, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.name = "GatewayError";
    this.status = status;
    this.code = code;
    this.details = details;
  }

  get retryable(): boolean {
    return this.details.retryable ?? (this.status === 408 || this.status === 429 || this.status >= 500);
  }
}

export function invalidRequest(param: string, problem: string): GatewayError {
  return new GatewayError(400, "invalid_request", param ? `${param}: ${problem}` : problem, {
    param: param || undefined,
  });
}

/** A request that is well formed, but whose answer would mean something else on this model. */
export function unsupported(param: string, problem: string): GatewayError {
  return new GatewayError(400, "unsupported_parameter", `${param}: ${problem}`, { param });
}

export function databaseUnavailable(cause?: unknown): GatewayError {
  const message = "The gateway cannot write to its database, and serves nothing unrecorded. Try again shortly.";
  return new GatewayError(503, "database_unavailable", message, { retryAfter: 1, cause });
}

/** The database cannot be used just now. Its message is for the operator: a client hears `databaseUnavailable`. */
export class DatabaseOutage extends Error {
  override name = "DatabaseOutage";

  constructor(cause: unknown) {
    // A host name with several addresses fails once for each.
    const first = cause instanceof AggregateError ? cause.errors[0] : cause;
    super(first instanceof Error ? first.message : String(first), { cause });
  }
}

/** Hides the text of an unexpected exception, which could name a path, an address or a secret. */
export function asGatewayError(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  if (error instanceof DatabaseOutage) return databaseUnavailable(error);
  const message = "The gateway failed. Its log has the cause, under this request's id.";
  return new GatewayError(500, "internal_error", message, { cause: error });
}
