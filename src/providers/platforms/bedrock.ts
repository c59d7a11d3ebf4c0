// Claude through Bedrock's InvokeModel.
import { lineageOf } from "../../catalog/spelling.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asObject } from "../../conversation/loose.ts";
import { bearer, DEFAULT_ANTHROPIC_VERSION, listedBetas } from "../headers.ts";
import { notOffered, pathSegment, splitBaseUrl } from "../paths.ts";
import { onFirstCall, type PlatformFactory, type Routed } from "../platform.ts";
import type { Call, RequestHeaders } from "../provider.ts";
import type * as Streams from "./bedrock-stream.ts";
import { firstPartyId, inAnthropicEnvelope } from "./claude.ts";
import { bodyBytes, readBody, rewriteWhole } from "./rewriting.ts";

const FIRST_VERSION = "bedrock-2023-05-31";
/** Older models accept only the first API version. */
const FIRST_MODEL_WITH_LATER_VERSIONS = 4.7;
/** Bedrock's status for a failure of the model itself, which a client must not take for its own fault. */
const MODEL_ERROR = 424;

export const bedrock: PlatformFactory = (settings, env) => {
  const region = settings.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1");
  const { origin, prefix } = splitBaseUrl(settings.base_url ?? `https://bedrock-runtime.${region}.amazonaws.com`);
  let streams: typeof Streams | undefined;

  return {
    formats: ["messages"],
    origin,
    keyHeaders: bearer,
    locate() {
      throw notOffered("files or other stored resources");
    },
    route: (call, headers) => invocation(prefix, call, headers),
    complete: onFirstCall(async () => {
      streams = await import("./bedrock-stream.ts");
      if (settings.api_key.length > 0) return async (request) => request;
      return (await import("./credentials/aws.ts")).withAwsSignature(settings, region);
    }),
    filterReply(call, status, awsHeaders, sink) {
      const headers = { ...awsHeaders, "request-id": awsHeaders["x-amzn-requestid"] };
      if (status >= 400) {
        const meant = status === MODEL_ERROR ? 502 : status;
        return rewriteWhole(meant, headers, sink, (body) => inAnthropicEnvelope(meant, body));
      }
      if (call.operation === "count") {
        return rewriteWhole(status, headers, sink, ({ inputTokens }) => ({ input_tokens: inputTokens }));
      }
      const framed = awsHeaders["content-type"]?.includes("application/vnd.amazon.eventstream");
      return framed ? streams?.eventStreamAsSse(headers, sink) : undefined;
    },
  };
};

function invocation(prefix: string, call: Call, given: RequestHeaders): Routed {
  const counting = call.operation === "count";
  if (call.format !== "messages" || !(counting || call.operation === "generate")) {
    throw notOffered("anything but Anthropic's messages and their token counts");
  }
  const { "anthropic-version": version, "anthropic-user-profile-id": profile, ...headers } = given;
  const changes: JsonObject = {
    model: undefined,
    stream: undefined,
    anthropic_version: apiVersion(version, call.model),
  };
  if (headers["anthropic-beta"]) changes.anthropic_beta = listedBetas(headers["anthropic-beta"]);
  if (profile && !counting) changes.user_profile_id = profile;

  const document = readBody(call.body);
  // Colons stay, as AWS writes them in ids.
  const model = `${prefix}/model/${pathSegment(bedrockId(call.model, counting)).replaceAll("%3A", ":")}`;
  if (!counting) {
    const action = call.stream ? "invoke-with-response-stream" : "invoke";
    return { path: `${model}/${action}`, headers, body: document.patched(changes) };
  }
  // What is counted must be a valid invocation, with an output limit above any thinking budget.
  const budget = Number(asObject(document.value.thinking).budget_tokens) || 0;
  changes.max_tokens = document.value.max_tokens ?? Math.max(1024, budget + 1);
  const invokeModel = { body: bodyBytes(document.patched(changes)).toString("base64") };
  return { path: `${model}/count-tokens`, headers, body: JSON.stringify({ input: { invokeModel } }) };
}

/** A first-party id becomes the model's global inference profile, except for counting, which takes no profile. */
function bedrockId(model: string, counting: boolean): string {
  const id = firstPartyId(model);
  if (!id) return model;
  const revision = id.date ? `-${id.date}-v1:0` : id.name === "claude-opus-4-6" ? "-v1" : "";
  return `${counting ? "" : "global."}anthropic.${id.name}${revision}`;
}

function apiVersion(asked: string | undefined, model: string): string {
  if (asked === undefined || asked === DEFAULT_ANTHROPIC_VERSION) return FIRST_VERSION;
  const lineage = lineageOf(model);
  return lineage && lineage.version < FIRST_MODEL_WITH_LATER_VERSIONS ? FIRST_VERSION : asked;
}
