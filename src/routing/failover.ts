import { GatewayError } from "../conversation/errors.ts";

/** Why a channel did not answer, where that is no fault of the client's. */
export type Fault = "unreachable" | "rejected" | "unpaid" | "rate_limited" | "failing" | "lost";

/** What became of one channel during a request. */
export interface Setback {
  fault: Fault;
  /** Absent if the channel was passed over because of another request's error, which this client may not see. */
  error?: GatewayError;
  /** Seconds until the provider wants to be asked again. */
  retryAfter?: number;
}

const FAULTS_BY_CODE = new Map<string, Fault>([
  ["upstream_unreachable", "unreachable"],
  ["provider_credential_rejected", "rejected"],
  ["insufficient_quota", "unpaid"],
  ["upstream_timeout", "lost"],
  ["upstream_interrupted", "lost"],
]);

export function faultOf({ code, status }: GatewayError): Fault | undefined {
  if (code === "internal_error") return undefined;
  const byStatus = status === 402 ? "unpaid" : status === 429 ? "rate_limited" : status >= 500 ? "failing" : undefined;
  return FAULTS_BY_CODE.get(code) ?? byStatus;
}

/** Whether another channel may be tried. A lost request may still be running, and would be paid for twice. */
export function shouldFailOver(error: GatewayError): boolean {
  const fault = faultOf(error);
  return fault !== undefined && fault !== "lost";
}

/** The one error that tells a client the truth about several failed channels. */
export function exhaustionError(model: string, setbacks: readonly Setback[]): GatewayError {
  const passing = setbacks.filter(willPass);
  const waits = passing.flatMap(({ retryAfter }) => retryAfter ?? []);
  const retryAfter = waits.length > 0 ? Math.min(...waits) : undefined;
  const retryable = passing.length > 0;

  if (setbacks.every(({ fault }) => fault === "rate_limited" || fault === "unpaid")) {
    const limit = (retryable ? passing : setbacks).findLast(({ error }) => error?.status === 429)?.error;
    if (limit) return new GatewayError(429, limit.code, limit.message, { ...limit.details, retryable, retryAfter });
    const message = `The provider of ${model} is limiting requests. Try again in ${retryAfter ?? 1} s.`;
    if (retryable) return new GatewayError(429, "rate_limit_exceeded", message, { retryAfter });
  }

  const last = setbacks.findLast(({ error }) => error)?.error;
  const overloaded = setbacks.some(({ error }) => error?.code === "overloaded");
  const reason = last ? `The last error was: ${last.message}` : "None can take this request now.";
  return new GatewayError(503, "all_channels_failed", `No channel could serve ${model}. ${reason}`, {
    retryable,
    retryAfter: waits.length === passing.length ? retryAfter : undefined,
    hints: overloaded ? { overloaded } : undefined,
    cause: last,
  });
}

function willPass({ fault, error, retryAfter }: Setback): boolean {
  if (fault === "rejected") return false;
  return fault === "unpaid" ? retryAfter !== undefined : (error?.details.retryable ?? true);
}
