import type { GatewayError } from "../../conversation/errors.ts";

const STATUS_NAMES: Record<number, string> = {
  401: "UNAUTHENTICATED",
  402: "RESOURCE_EXHAUSTED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  409: "ABORTED",
  429: "RESOURCE_EXHAUSTED",
  502: "UNAVAILABLE",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

export function writeError(error: GatewayError): { status: number; body: unknown } {
  const { original, retryAfter, hints } = error.details;
  const status = error.status === 529 ? 503 : error.status;
  if (original?.format === "gemini") return { status, body: original.body };
  // ErrorInfo's metadata holds only strings.
  const facts = Object.entries({ retryable: error.retryable, ...hints });
  const metadata = Object.fromEntries(
    facts.map(([name, fact]) => [name, typeof fact === "string" ? fact : JSON.stringify(fact)]),
  );
  const details: unknown[] = [
    { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: error.code, domain: "dragoman", metadata },
  ];
  if (retryAfter !== undefined) {
    details.push({ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${Math.ceil(retryAfter)}s` });
  }
  const name = STATUS_NAMES[status] ?? (status < 500 ? "INVALID_ARGUMENT" : "INTERNAL");
  return { status, body: { error: { code: status, message: error.message, status: name, details } } };
}
