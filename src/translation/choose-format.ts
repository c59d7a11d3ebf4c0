import type { ModelTraits } from "../catalog/model.ts";
import type { Format } from "../conversation/format.ts";
import type { ClientRequest } from "../conversation/request.ts";

/** A vendor's own format keeps the most of a model's reasoning. */
const OWN_FORMATS: Record<string, Format> = { anthropic: "messages", google: "gemini", openai: "responses" };

/** The format in which to send a request: the client's own, unless the provider or the model needs another. */
export function chooseFormat(request: ClientRequest, offered: readonly Format[], traits: ModelTraits): Format {
  const own = OWN_FORMATS[traits.vendor ?? ""];
  const isUnfit = request.format === "chat" && offered.includes("responses") && outgrowsChat(request, traits);
  if (offered.includes(request.format) && !isUnfit) return request.format;
  if (traits.quirks.chatWebSearch && offered.includes("chat")) return "chat";
  return own && offered.includes(own) ? own : (offered[0] ?? request.format);
}

function outgrowsChat({ tools, settings, webSearch, obstacle }: ClientRequest, { quirks }: ModelTraits): boolean {
  if (quirks.noChat) return true;
  if (tools.length && quirks.noChatTools) return quirks.noChatTools === "ever" || settings.reasoning?.mode !== "off";
  return webSearch !== undefined && quirks.noLegacyMaxTokens === true && !obstacle;
}
