import { bracketPath, type Failure, type Flaw } from "../refusal.ts";

const statuses: Record<number, string> = {
  401: "UNAUTHENTICATED",
  402: "RESOURCE_EXHAUSTED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
  504: "DEADLINE_EXCEEDED",
};

export const messages = {
  429: "You exceeded your current quota, please check your plan and billing details.",
  500: "An internal error has occurred.",
  503: "The model is overloaded. Please try again later.",
};

/** A `code` becomes the reason of an `ErrorInfo` detail. */
export function envelope({ status, message, code, retryAfter }: Failure) {
  const details = [
    ...(code ? [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: code, domain: "googleapis.com" }] : []),
    ...(retryAfter === undefined
      ? []
      : [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${retryAfter}s` }]),
  ];
  const name = statuses[status] ?? (status < 500 ? "INVALID_ARGUMENT" : "INTERNAL");
  return { error: { code: status, message, status: name, ...(details.length > 0 && { details }) } };
}

export function wording({ issue, path, value }: Flaw): string {
  const snake = (keys: PropertyKey[]) => bracketPath(keys).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const unknownName = `Invalid JSON payload received. Unknown name "${String(path.at(-1))}"${path.length > 1 ? ` at '${snake(path.slice(0, -1))}'` : ""}`;
  if (issue.code === "unrecognized_keys") return `${unknownName}: Cannot find field.`;
  if (Array.isArray(value) && issue.code !== "too_big")
    return `${unknownName}: Proto field is not repeating, cannot start list.`;
  if (value === undefined) return `* GenerateContentRequest.${snake(path)}: missing field.`;
  return `Invalid value at '${snake(path)}': ${issue.message}`;
}
