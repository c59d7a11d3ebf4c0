import { DefaultAzureCredential, getBearerTokenProvider } from "@azure/identity";
import { bearer } from "../../headers.ts";
import type { Complete } from "../../platform.ts";

export function withEntraToken(scope: string): Complete {
  const getToken = getBearerTokenProvider(new DefaultAzureCredential(), scope);
  return async (request) => ({ ...request, headers: { ...request.headers, ...bearer(await getToken()) } });
}
