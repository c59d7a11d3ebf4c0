import { asGatewayError, type GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { isCount } from "../conversation/usage.ts";
import { admitFree, askOf, checkAccess } from "../exchange/admit.ts";
import type { ClientHeaders } from "../exchange/gateway.ts";
import { headersForProvider } from "../exchange/protocol-headers.ts";
import { targetFor } from "../exchange/target.ts";
import type { Channel } from "../routing/served-model.ts";
import { Translation } from "../translation/translate-request.ts";
import { geminiName } from "./gemini.ts";
import { type Caller, callChannel, overChannels } from "./side-call.ts";
import { tokenizeRequest } from "./tokenizer.ts";

interface Count {
  tokens: number;
  /** The gateway's tokenizer counted, not the provider. */
  estimated: boolean;
}

/** An agent waits for its count, and an estimate serves it better than a long wait. */
const PROVIDER_WAIT_MS = 10_000;
/** How a cloud says that it cannot count for a model. */
const NOT_COUNTED = /count(?:ing)?.?tokens|token.?counting/i;

interface CountingRoute {
  /** Makes a generation's body into a count's. */
  body(generation: JsonObject, model: string): JsonObject;
  /** The member of the reply that holds the count. */
  result: string;
}

const NOT_IN_MESSAGES_COUNT = /^(?:max_tokens|stream|temperature|top_[pk]|stop_sequences|metadata|service_tier)$/;
const IN_RESPONSES_COUNT =
  /^(?:model|input|instructions|tools|tool_choice|parallel_tool_calls|reasoning|text|truncation|personality)$/;

const ROUTES: Partial<Record<Format, CountingRoute>> = {
  messages: { body: (body) => keeping(body, (name) => !NOT_IN_MESSAGES_COUNT.test(name)), result: "input_tokens" },
  responses: { body: (body) => keeping(body, (name) => IN_RESPONSES_COUNT.test(name)), result: "input_tokens" },
  gemini: {
    body: (body, model) => ({ generateContentRequest: { ...body, model: geminiName(model) } }),
    result: "totalTokens",
  },
};

/** The input tokens that a request would use. It is free, but checked as a generation is. */
export async function countTokens(caller: Caller, request: ClientRequest): Promise<Count> {
  const { gateway, requestId, key, headers, signal } = caller;
  const { model, think, account } = await checkAccess(gateway, askOf(requestId, key, "count", request), request);
  await admitFree(gateway, key);

  const accepts = (channel: Channel) => channel.model === model && (!account || channel.account === account);
  const timeout = AbortSignal.timeout(PROVIDER_WAIT_MS);
  const deadline = AbortSignal.any([timeout, signal]);
  let passedThrough = false;
  const ask = async (channel: Channel) => {
    const target = targetFor(channel, request);
    passedThrough = target.dialect.format === request.format;
    const translation = new Translation(request, target, { think, autoCache: false });
    return askProvider(channel, request, translation, headers, deadline);
  };
  const route = gateway.router.route(model, 0, undefined, accepts);
  const tokens = await overChannels(route, undefined, deadline, ask).catch((thrown) => {
    signal.throwIfAborted();
    const error = asGatewayError(thrown);
    // A history may be counted that could not be sent, such as one that ends with the model's turn.
    if ((passedThrough && isClientsFault(error)) || (error.code === "internal_error" && !timeout.aborted)) throw error;
    return undefined;
  });
  if (tokens !== undefined) return { tokens, estimated: false };
  return { tokens: await tokenizeRequest(request, signal), estimated: true };
}

/** For the gateway's own use, in reserving a budget. */
export function countInput(channel: Channel, request: ClientRequest, translation: Translation, headers: ClientHeaders) {
  return askProvider(channel, request, translation, headers, AbortSignal.timeout(PROVIDER_WAIT_MS)).catch(
    () => undefined,
  );
}

async function askProvider(
  channel: Channel,
  request: ClientRequest,
  translation: Translation,
  clientHeaders: ClientHeaders,
  signal: AbortSignal,
): Promise<number | undefined> {
  const { members, passThrough, target } = translation;
  const { format } = target.dialect;
  const route = ROUTES[format];
  if (!route) return undefined;
  const body = stringifyJson(route.body(passThrough ? { ...request.body, ...members } : members, target.model));
  const headers = headersForProvider(clientHeaders, translation);
  const { json } = await callChannel(channel, { format, operation: "count", body, headers }, signal);
  const tokens = json[route.result];
  return isCount(tokens) ? tokens : undefined;
}

function isClientsFault({ status, code, message }: GatewayError): boolean {
  return (status === 400 || status === 413) && code !== "unsupported_operation" && !isUnableToCount(message);
}

function isUnableToCount(message: string): boolean {
  return NOT_COUNTED.test(message) && /support/i.test(message);
}

function keeping(object: JsonObject, test: (name: string) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([name]) => test(name)));
}
