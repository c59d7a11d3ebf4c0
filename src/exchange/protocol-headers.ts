// The only client headers that reach a provider, and the only provider headers that reach a client.
import type { RequestHeaders, ResponseHeaders } from "../providers/provider.ts";
import type { Translation } from "../translation/translate-request.ts";
import type { ClientHeaders } from "./gateway.ts";

const ABOUT_AN_ACCOUNT = /workspace|organization|profile|account|key|auth|token|browser/;

export function headersForProvider(
  client: ClientHeaders,
  { target, passThrough, betas }: Translation,
): RequestHeaders | undefined {
  if (target.dialect.format !== "messages") return undefined;
  const headers: RequestHeaders = {};
  // A translated request keeps the older API version, which still takes sampling settings.
  for (const name in passThrough ? client : undefined) {
    if (name.startsWith("anthropic-") && !ABOUT_AN_ACCOUNT.test(name)) headers[name] = String(client[name]);
  }
  const given = client["anthropic-beta"];
  if (given && betas.length === 0) headers["anthropic-beta"] = String(given);
  else if (betas.length) {
    const asked = given
      ? String(given)
          .split(",")
          .map((beta) => beta.trim())
      : [];
    headers["anthropic-beta"] = [...new Set([...asked, ...betas])].join(",");
  }
  return headers;
}

/** Claude Code shows these to its user. */
export function copyQuotaHeaders(provider: ResponseHeaders, client: Record<string, string>): void {
  for (const name in provider)
    if (name.startsWith("anthropic-ratelimit-unified-")) client[name] = String(provider[name]);
}
