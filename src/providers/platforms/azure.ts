import { operationPath, pathSegment, splitBaseUrl } from "../paths.ts";
import { onFirstCall, type PlatformFactory, requiredBaseUrl } from "../platform.ts";

const V1_SCOPE = "https://ai.azure.com/.default";
const DATED_SCOPE = "https://cognitiveservices.azure.com/.default";

export const azure: PlatformFactory = (settings) => {
  const { origin, prefix } = splitBaseUrl(requiredBaseUrl(settings));
  const version = settings.api_version;
  const dated = version !== undefined && /^\d/.test(version);
  const root = prefix.replace(/\/openai(?:\/v1)?$/, "") + (dated ? "/openai" : "/openai/v1");
  const query = version && `api-version=${encodeURIComponent(version)}`;
  const locate = (path: string) => (query ? `${root}${path}${path.includes("?") ? "&" : "?"}${query}` : root + path);
  const scope = dated ? DATED_SCOPE : V1_SCOPE;
  const entra = onFirstCall(async () => (await import("./credentials/entra.ts")).withEntraToken(scope));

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
    complete: settings.api_key.length === 0 ? entra : undefined,
  };
};
