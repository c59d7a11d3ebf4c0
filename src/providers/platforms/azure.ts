import { bearer } from "../headers.ts";
import { operationPath, pathSegment, splitBaseUrl } from "../paths.ts";
import { lazily, type Outgoing, type PlatformFactory, requiredBaseUrl } from "../platform.ts";

const V1_SCOPE = "https://ai.azure.com/.default";
const DATED_SCOPE = "https://cognitiveservices.azure.com/.default";

export const azure: PlatformFactory = (settings) => {
  const { origin, prefix } = splitBaseUrl(requiredBaseUrl(settings));
  const version = settings.api_version;
  const dated = version !== undefined && /^\d/.test(version);
  const root = prefix.replace(/\/openai(?:\/v1)?$/, "") + (dated ? "/openai" : "/openai/v1");
  const query = version && `api-version=${encodeURIComponent(version)}`;
  const locate = (path: string) => (query ? `${root}${path}${path.includes("?") ? "&" : "?"}${query}` : root + path);

  return {
    formats: ["responses", "chat"],
    origin,
    keyHeaders: (key) => ({ "api-key": key }),
    locate,
    route(call, headers) {
      const path = operationPath(call);
      const byDeployment = dated && !path.startsWith("/responses");
      const deployment = byDeployment ? `/deployments/${pathSegment(call.model)}` : "";
      return { path: locate(deployment + path), headers, body: call.body };
    },
    complete: settings.api_key.length === 0 ? withEntraToken(dated ? DATED_SCOPE : V1_SCOPE) : undefined,
  };
};

function withEntraToken(scope: string): (request: Outgoing) => Promise<Outgoing> {
  const tokenSource = lazily(async () => {
    const { DefaultAzureCredential, getBearerTokenProvider } = await import("@azure/identity");
    return getBearerTokenProvider(new DefaultAzureCredential(), scope);
  });
  return async (request) => {
    const getToken = await tokenSource();
    return { ...request, headers: { ...request.headers, ...bearer(await getToken()) } };
  };
}
