// The three vendors' own APIs, and the servers that imitate them.
import type { Format } from "../../conversation/format.ts";
import { bearer, vendorKeyHeaders } from "../headers.ts";
import { listCompatibleModels } from "../model-list.ts";
import { splitBaseUrl } from "../paths.ts";
import { type Platform, type PlatformFactory, requiredBaseUrl } from "../platform.ts";

/** `openaiPath` is where the OpenAI formats are served, below the root that the other two start from. */
export function vendorLayout(baseUrl: string, openaiPath: string, formats: Format[]): Platform {
  const { origin, prefix } = splitBaseUrl(baseUrl);
  const openaiPrefix = prefix + openaiPath;
  return {
    formats,
    origin,
    keyHeaders: vendorKeyHeaders,
    locate: (path, format) => (format === "chat" || format === "responses" ? openaiPrefix : prefix) + path,
  };
}

export const openai: PlatformFactory = ({ base_url = "https://api.openai.com/v1" }) => {
  const root = base_url.replace(/\/v1\/*$/, "");
  return vendorLayout(root, root === base_url ? "" : "/v1", ["responses", "chat"]);
};

export const openaiCompatible: PlatformFactory = (settings, env) => ({
  ...openai({ ...settings, base_url: requiredBaseUrl(settings) }, env),
  formats: ["chat"],
  // Servers that add another vendor's format disagree about which header carries the key there.
  keyHeaders: (key, format) => ({ ...bearer(key), ...vendorKeyHeaders(key, format) }),
  listModels: listCompatibleModels,
});

export const anthropic: PlatformFactory = ({ base_url = "https://api.anthropic.com" }) =>
  vendorLayout(base_url, "/v1", ["messages"]);

export const gemini: PlatformFactory = ({ base_url = "https://generativelanguage.googleapis.com" }) =>
  vendorLayout(base_url, "/v1beta/openai", ["gemini"]);
