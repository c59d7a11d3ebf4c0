import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import type { Call } from "./provider.ts";

/** Paths from the vendor's base URL. Gemini's follow the model's name. */
const OPERATIONS: Record<Format, Partial<Record<Call["operation"], string>>> = {
  chat: { generate: "/chat/completions", embed: "/embeddings" },
  responses: {
    generate: "/responses",
    count: "/responses/input_tokens",
    compact: "/responses/compact",
    embed: "/embeddings",
  },
  messages: { generate: "/v1/messages", count: "/v1/messages/count_tokens" },
  gemini: { generate: ":generateContent", count: ":countTokens", embed: ":batchEmbedContents" },
};

const PLAIN_SEGMENT = /^\w[\w.@-]*$/;
const SAFE_PATH = /^\/(?!\/)[!"$-[\]-~]*$/;
const DOT_SEGMENT = /^[^?]*(?:\/|%2f|%5c)(?:\.|%2e){1,2}(?:[/?;]|%2f|%5c|$)/i;

/** The path of a call on the vendor's own API. */
export function vendorPath(call: Call): string {
  if (call.format !== "gemini") return operationPath(call);
  return `/${call.apiVersion ?? "v1beta"}/models/${geminiModel(call)}${operationPath(call)}`;
}

export function operationPath(call: Call): string {
  if (call.format === "gemini" && call.stream) return ":streamGenerateContent?alt=sse";
  const path = OPERATIONS[call.format][call.operation];
  if (path === undefined) throw notOffered(`the operation "${call.operation}" in the ${call.format} format`);
  return path;
}

export function geminiModel({ model }: Call): string {
  return pathSegment(model.startsWith("models/") ? model.slice("models/".length) : model);
}

/** A model's name as one segment of a path, whatever it holds. */
export function pathSegment(name: string): string {
  if (PLAIN_SEGMENT.test(name)) return name;
  if (/^\.{0,2}$/.test(name)) throw invalidRequest("model", `"${name}" is not a model's name.`);
  return encodeURIComponent(name.toWellFormed());
}

/** Refuses a path that could lead out of the API's root. */
export function checkedPath(path: string): string {
  if (SAFE_PATH.test(path) && !DOT_SEGMENT.test(path)) return path;
  throw invalidRequest("", "The path does not name a resource of this provider.");
}

export function splitBaseUrl(baseUrl: string): { origin: string; prefix: string } {
  const { origin, pathname } = new URL(baseUrl);
  return { origin, prefix: pathname.replace(/\/+$/, "") };
}

export function notOffered(what: string): GatewayError {
  return new GatewayError(400, "unsupported_operation", `This model's provider does not offer ${what}.`);
}
