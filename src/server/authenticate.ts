import type { IncomingMessage } from "node:http";
import type { Key } from "../accounts/key.ts";
import { GatewayError } from "../conversation/errors.ts";
import type { Gateway } from "../exchange/gateway.ts";

/** The key that a request presents, in any vendor's way. Throws a 401. */
export function authenticate({ accounts }: Gateway, request: IncomingMessage): Key | Promise<Key> {
  const secret = secretOf(request);
  if (secret) return accounts.authenticate(secret);
  throw new GatewayError(
    401,
    "invalid_api_key",
    "No key was given. Send it as Authorization: Bearer, x-api-key or x-goog-api-key.",
  );
}

export function secretOf({ headers, url = "" }: IncomingMessage): string | undefined {
  const bearer =
    headers.authorization?.slice(0, 7).toLowerCase() === "bearer " && headers.authorization.slice(7).trim();
  const given = bearer || headers["x-api-key"] || headers["x-goog-api-key"];
  return given ? String(given) : (queryOf(url).get("key") ?? undefined);
}

export function queryOf(url: string): URLSearchParams {
  const start = url.indexOf("?");
  return new URLSearchParams(start < 0 ? "" : url.slice(start));
}
