import type { IncomingMessage } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { asGatewayError, GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { asObject } from "../conversation/loose.ts";
import { reportRefusal } from "../exchange/failures.ts";
import type { Gateway } from "../exchange/gateway.ts";
import { errorReply } from "../exchange/reply-headers.ts";
import { queryOf } from "./authenticate.ts";
import { sendJson } from "./http-outlet.ts";

/** The format that a caller expects. Some routes, such as `/v1/models`, are shared, and then the headers tell. */
export function formatOf({ url = "", headers }: IncomingMessage): Format {
  if (url.startsWith("/v1/chat/") || url.startsWith("/admin")) return "chat";
  if (url.startsWith("/v1/responses") || url.startsWith("/v1/conversations")) return "responses";
  if (url.startsWith("/v1/messages")) return "messages";
  if (/^\/(?:v1beta|v1alpha|upload|v1\/cachedContents|v1\/models\/[^?]*:\w*(?:Content|Tokens))/.test(url))
    return "gemini";
  if (headers["anthropic-version"]) return "messages";
  return headers["x-goog-api-key"] || queryOf(url).has("key") ? "gemini" : "chat";
}

/** Answers whatever a route threw, in the caller's format. */
export function sendError(gateway: Gateway, thrown: unknown, http: FastifyRequest, reply: FastifyReply): void {
  const { statusCode, message } = asObject(thrown);
  const isFastifys = typeof statusCode === "number" && statusCode < 500;
  // Fastify quotes an address that it cannot read, and the query may hold a key.
  const error = isFastifys
    ? new GatewayError(statusCode, "invalid_request", String(message).replace(/\?\S*[^\s']/, ""))
    : asGatewayError(thrown);
  reportRefusal(gateway, http.id, error);
  const { status, headers, body } = errorReply(error, formatOf(http.raw), http.id);
  if (reply.raw.headersSent) reply.raw.destroy();
  else sendJson(reply.hijack().raw, status, headers, body);
}

export function noSuchRoute({ method, url }: FastifyRequest): GatewayError {
  const path = url.split("?")[0]?.slice(0, 200);
  const advice = "An OpenAI client's base URL ends in /v1; an Anthropic or Gemini client's does not.";
  return new GatewayError(404, "not_found", `There is no route ${method} ${path}. ${advice}`);
}
