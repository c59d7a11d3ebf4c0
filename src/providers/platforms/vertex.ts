// Claude and Gemini through Google Cloud.
import { DEFAULT_ANTHROPIC_VERSION } from "../headers.ts";
import { notOffered, pathSegment, splitBaseUrl } from "../paths.ts";
import { onFirstCall, type PlatformFactory, type Routed } from "../platform.ts";
import type { Call, RequestHeaders } from "../provider.ts";
import { firstPartyId, inAnthropicEnvelope } from "./claude.ts";
import { readBody, rewriteWhole } from "./rewriting.ts";
import { batchEmbeddingReply, geminiCall } from "./vertex-gemini.ts";

const FIRST_VERSION = "vertex-2023-10-16";
/** Stands in a path until the credentials have named their project. */
const UNKNOWN_PROJECT = "{project}";

export const vertex: PlatformFactory = (settings, env) => {
  const express = settings.api_key.length > 0;
  const location = settings.location ?? (env.GOOGLE_CLOUD_LOCATION || "global");
  const project = settings.project ?? (express ? undefined : env.GOOGLE_CLOUD_PROJECT || undefined);
  const { origin, prefix } = splitBaseUrl(settings.base_url ?? `https://${hostOf(location)}`);
  // Anthropic's SDK takes the base URL with a version, and Google's without.
  const root = prefix.replace(/\/v1(?:beta1)?$/, "");
  const projectPath = `/projects/${project ? pathSegment(project) : UNKNOWN_PROJECT}/locations/${pathSegment(location)}`;
  const scope = express && !project ? "" : projectPath;
  const projects = new Set(project ? [project] : []);
  const signIn = onFirstCall(async () => {
    const { withGoogleToken } = await import("./credentials/google.ts");
    return withGoogleToken(settings.credentials_file, project, UNKNOWN_PROJECT, (found) => projects.add(found));
  });

  return {
    // An express key reaches only Google's own models.
    formats: express ? ["gemini"] : ["messages", "gemini"],
    origin,
    secrets: projects,
    keyHeaders: (key) => ({ "x-goog-api-key": key }),
    locate() {
      throw notOffered("files or other stored resources");
    },
    route(call, headers) {
      if (call.format === "messages")
        return claudeCall(`${root}/v1${scope}/publishers/anthropic/models`, call, headers);
      // Always v1beta1, because v1 refuses the ids of function calls.
      if (call.format === "gemini")
        return geminiCall(`${root}/v1beta1${scope}/publishers/google/models`, call, headers);
      throw notOffered("OpenAI's formats");
    },
    complete: express ? undefined : signIn,
    filterReply(call, status, headers, sink) {
      if (call.format === "messages" && status >= 400) {
        return rewriteWhole(status, headers, sink, (body) => inAnthropicEnvelope(status, body));
      }
      const embedded = call.operation === "embed" && status === 200;
      return embedded ? rewriteWhole(status, headers, sink, batchEmbeddingReply) : undefined;
    },
  };
};

function hostOf(location: string): string {
  if (location === "global") return "aiplatform.googleapis.com";
  if (location === "us" || location === "eu") return `aiplatform.${location}.rep.googleapis.com`;
  return `${location}-aiplatform.googleapis.com`;
}

function claudeCall(models: string, call: Call, given: RequestHeaders): Routed {
  const { "anthropic-version": asked, ...headers } = given;
  const anthropic_version = asked === DEFAULT_ANTHROPIC_VERSION ? FIRST_VERSION : asked;
  const id = firstPartyId(call.model);
  const model = id?.date ? `${id.name}@${id.date}` : call.model;
  const document = readBody(call.body);
  if (call.operation === "count") {
    return { path: `${models}/count-tokens:rawPredict`, headers, body: document.patched({ model, anthropic_version }) };
  }
  if (call.operation !== "generate") throw notOffered(`the operation "${call.operation}" for Claude`);
  return {
    path: `${models}/${pathSegment(model)}:${call.stream ? "streamRawPredict" : "rawPredict"}`,
    headers,
    body: document.patched({ model: undefined, anthropic_version }),
  };
}
