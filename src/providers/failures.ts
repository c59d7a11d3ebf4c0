import { asGatewayError, GatewayError } from "../conversation/errors.ts";

/** undici has no code for a proxy's refusal, only these two wordings. */
const PROXY_REFUSAL = /^Proxy (?:response|Authentication Required) \((\d+)\)/;

/** Says what a failed transfer means for the caller: above all, whether the provider may have started work. */
export function transferFailure(provider: string, cause: Error, sent: boolean): GatewayError {
  const code = errorCode(cause);
  const proxyStatus = PROXY_REFUSAL.exec(cause.message)?.[1];
  if (proxyStatus) return unreachable(provider, proxyProblem(proxyStatus), cause);
  if (cause instanceof GatewayError || code === "UND_ERR_INVALID_ARG") return asGatewayError(cause);
  if (!sent) return unreachable(provider, connectProblem(code), cause);
  if (code === "UND_ERR_HEADERS_TIMEOUT") return timeout(provider, "did not start to answer", "first_byte", cause);
  if (code === "UND_ERR_BODY_TIMEOUT") return timeout(provider, "did not go on with its answer", "idle", cause);
  const message = `The connection to provider "${provider}" was lost before its answer was complete.`;
  return new GatewayError(502, "upstream_interrupted", message, { cause });
}

export function unreachable(provider: string, problem: string, cause?: unknown): GatewayError {
  const message = `Provider "${provider}" could not be reached: ${problem}.`;
  return new GatewayError(502, "upstream_unreachable", message, { cause });
}

export function credentialFailure(provider: string, cause: unknown): GatewayError {
  if (cause instanceof GatewayError) return cause;
  const message = `The gateway could not get credentials for provider "${provider}". Its log has the cause.`;
  return new GatewayError(502, "provider_credential_rejected", message, { retryable: false, cause });
}

export function uploadFailure(cause: Error): GatewayError {
  if (cause instanceof GatewayError) return cause;
  return new GatewayError(400, "upload_interrupted", "The upload broke off before its end.", { cause });
}

export function closedByPeer(error: Error): boolean {
  return ["UND_ERR_SOCKET", "ECONNRESET", "EPIPE"].includes(errorCode(error));
}

function timeout(provider: string, problem: string, setting: string, cause: Error): GatewayError {
  const message = `Provider "${provider}" ${problem} within its timeouts.${setting} setting.`;
  return new GatewayError(504, "upstream_timeout", message, { retryable: false, cause });
}

function connectProblem(code: string): string {
  if (code === "ECONNREFUSED") return "it refused the connection";
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "its host name was not found";
  if (/TIMEOUT|TIMEDOUT/.test(code)) return "connecting took too long";
  if (/CERT|SSL|TLS|SIGNATURE/.test(code)) return "no secure connection could be made";
  return "the connection failed";
}

function proxyProblem(status: string): string {
  return status === "407" ? "the proxy wants another user or password" : `the proxy refused, with status ${status}`;
}

function errorCode(error: Error): string {
  return "code" in error ? String(error.code) : "";
}
