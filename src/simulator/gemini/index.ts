import { type Answer, bearer, type Call, header, type Vendor } from "../call.ts";
import { generate } from "../generate.ts";
import { enforce, parseShape, Refusal, type Rules } from "../refusal.ts";
import { cacheImplicitly, prefixes, sumTokens } from "../tokens.ts";
import { envelope, messages, wording } from "./errors.ts";
import { contextWindow, listedModels } from "./models.ts";
import { continuationSeal, originalRequest, reply } from "./reply.ts";
import { promptOf, type Request, readRequest, segments } from "./request.ts";
import { resourceRoutes, version } from "./resources.ts";
import { checkRequest } from "./rules.ts";
import { generateBody, promptFields, proto } from "./schema.ts";
import { readSignatures } from "./signatures.ts";

const model = `${version}(?:(?:/projects/[^/]+/locations/[^/]+)?/publishers/google)?/models/([^:]+)`;
const minimumCached = 4096;

export const gemini: Vendor = {
  routes: [
    { on: `POST ${model}:generateContent`, format: "gemini", handle: (call) => generateContent(call, false) },
    { on: `POST ${model}:streamGenerateContent`, format: "gemini", handle: (call) => generateContent(call, true) },
    { on: `POST ${model}:countTokens`, handle: count },
    { on: `GET ${version}/models`, handle: () => ({ json: { models: listedModels.map(describeModel) } }) },
    ...resourceRoutes,
  ],
  credential: (call) => header(call, "x-goog-api-key") ?? call.query.get("key") ?? bearer(call),
  admit(call, key) {
    // An upload's URL is its own credential.
    if (key === "right" || call.query.has("upload_id")) return;
    const missing = {
      status: 403,
      message:
        "Method doesn't allow unregistered callers. Please use API Key or other form of API consumer identity to call this API.",
    };
    throw new Refusal(
      "the key is valid",
      key === "missing"
        ? missing
        : { message: "API key not valid. Please pass a valid API key.", code: "API_KEY_INVALID" },
    );
  },
  malformedJson: "Invalid JSON payload received. Unexpected token.",
  messages,
  envelope,
};

const lateRules: Rules<{ request: Request; tokens: number; window: number }> = {
  "a continuation repeats its request": ({ request }) => {
    const token = request.body.continuationToken;
    return (
      token &&
      continuationSeal.open(token) !== originalRequest(request) &&
      "The continuation token does not belong to this request."
    );
  },
  "the prompt fits the window": ({ tokens, window }) =>
    tokens > window && `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
};

function generateContent(call: Call, streamed: boolean): Answer {
  const request = readRequest(call, String(call.captured[0]), parseShape(generateBody, call.record.body, wording));
  checkRequest(request, "generate");
  const prefix = readSignatures(request);
  const positions = prefixes(segments(request.whole), request.id);
  const tokens = positions.at(-1)?.tokens ?? 0;
  enforce(lateRules, [{ request, tokens, window: call.world.options.contextWindow ?? contextWindow }]);
  const implicit = () =>
    request.body.cacheControl?.mode === "OFF" ? 0 : cacheImplicitly(call.world.cache, positions, minimumCached);
  const cacheRead = request.cachedTokens ?? implicit();
  return reply(request, prefix, generate(call, promptOf(request), { input: tokens - cacheRead, cacheRead }), streamed);
}

const countBody = proto({ contents: promptFields.contents, generateContentRequest: generateBody });

function count(call: Call): Answer {
  const { contents, generateContentRequest: inner } = parseShape(countBody, call.record.body, wording);
  if (contents && inner)
    throw new Refusal(
      "a count has contents or a request",
      "Only one of contents and generate_content_request may be set.",
    );
  if (inner && !inner.model)
    throw new Refusal(
      "a counted request names its model",
      "* CountTokensRequest.generate_content_request.model: model is not specified",
    );
  const request = readRequest(call, String(call.captured[0]), inner ?? { contents });
  checkRequest(request, "count");
  return { json: { totalTokens: sumTokens(segments(request.whole)) } };
}

function describeModel(id: string) {
  return {
    name: `models/${id}`,
    displayName: id,
    inputTokenLimit: contextWindow,
    outputTokenLimit: 65_536,
    supportedGenerationMethods: ["generateContent", "countTokens"],
  };
}
