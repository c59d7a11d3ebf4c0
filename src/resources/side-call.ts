// What the routes beside generation share: who is calling, a provider's plain reply, failover and the bill.
import { buffer } from "node:stream/consumers";
import type { Key } from "../accounts/key.ts";
import { formatUsd } from "../catalog/pricing.ts";
import { asGatewayError, GatewayError } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { isObject, type JsonObject } from "../conversation/json.ts";
import { noUsage } from "../conversation/usage.ts";
import { type Ask, openBill } from "../exchange/admit.ts";
import type { Bill } from "../exchange/bill.ts";
import type { ClientHeaders, Gateway } from "../exchange/gateway.ts";
import { providerRefusal } from "../exchange/provider-failure.ts";
import { describeAdjustments, headerText } from "../exchange/reply-headers.ts";
import type { Call, CallBody, Provider, ResourceResponse } from "../providers/provider.ts";
import { streamedResponse } from "../providers/streamed-response.ts";
import { shouldFailOver } from "../routing/failover.ts";
import type { Route } from "../routing/route.ts";
import type { Channel, ServedModel } from "../routing/served-model.ts";
import type { Write } from "../store/writes.ts";

export interface Caller {
  gateway: Gateway;
  requestId: string;
  key: Key;
  headers: ClientHeaders;
  /** Aborted, with a GatewayError, when the client leaves or the gateway must stop. */
  signal: AbortSignal;
}

/** A reply of status 200 for the client. */
export interface Answer {
  body: CallBody;
  headers?: Record<string, string>;
}

interface ProviderReply {
  bytes: Buffer;
  json: JsonObject;
}

/** A request that is charged for its input alone. */
interface Purchase {
  ask: Ask;
  model: ServedModel;
  /** For the key's rate limit. */
  likelyTokens: number;
  /** For the key's budget. */
  mostTokens: number;
}

export const ESTIMATED = { "dragoman-estimated": "true" };

export function plainAsk({ requestId, key }: Caller, kind: string, modelAsked: string, clientFormat: Format): Ask {
  return { id: requestId, key, kind, modelAsked, clientFormat, streamed: false };
}

export async function callChannel(
  { provider, credential, upstreamModel }: Channel,
  call: Pick<Call, "format" | "operation" | "body" | "headers" | "apiVersion">,
  signal: AbortSignal,
): Promise<ProviderReply> {
  const response = await streamedResponse(signal, (handler) =>
    provider.send({ ...call, model: upstreamModel, credential, stream: false }, handler),
  );
  return readReply(await accepted(provider, call.format, response));
}

/** The response, unless it is an error, which is thrown. */
export async function accepted(provider: Provider, format: Format, response: ResourceResponse) {
  const { status, headers, body } = response;
  if (status < 300) return response;
  const text = await buffer(body).then(String, () => "");
  throw providerRefusal(provider, format, status < 400 ? 502 : status, headers, text);
}

/** An empty body reads as an empty object. */
export async function readReply({ body }: ResourceResponse): Promise<ProviderReply> {
  const bytes = Buffer.concat(await body.toArray());
  try {
    const json: unknown = JSON.parse(bytes.toString() || "{}");
    if (isObject(json)) return { bytes, json };
  } catch {}
  throw unreadableReply("is not a JSON object");
}

export function unreadableReply(problem: string): GatewayError {
  return new GatewayError(502, "upstream_interrupted", `The provider's reply ${problem}.`);
}

/**
 * Gives the result from the first channel that has one. With a bill, the attempts go on it and count towards each
 * channel's health. Free calls have neither effect, because providers limit them apart from paid ones.
 */
export async function overChannels<T>(
  route: Route,
  bill: Bill | undefined,
  signal: AbortSignal,
  attempt: (channel: Channel) => Promise<T>,
): Promise<T> {
  for (let channel = route.next(); channel; channel = route.next()) {
    try {
      const result = await attempt(channel);
      bill?.attempted(channel, 200);
      if (bill) route.succeeded(channel);
      return result;
    } catch (thrown) {
      signal.throwIfAborted();
      const error = asGatewayError(thrown);
      bill?.attempted(channel, error.status, error);
      if (bill) route.failed(channel, error);
      if (!shouldFailOver(error)) throw error;
    }
  }
  throw route.exhausted();
}

/** Charges what the provider counted, or the estimate where it counted nothing. */
export function chargeInput(bill: Bill, { pricing }: ServedModel, counted: number, estimate: number): void {
  bill.charge({ ...noUsage(), input: counted || estimate, estimated: !counted || undefined }, pricing);
}

/** Admits a paid request, and commits its charge and its writes before anyone hears how it ended. */
export async function billed(
  { gateway, signal }: Caller,
  { ask, model, likelyTokens, mostTokens }: Purchase,
  work: (bill: Bill) => Promise<Answer & { writes?: Write[] }>,
): Promise<Answer> {
  const bill = await openBill(gateway, ask, model, likelyTokens);
  try {
    const isCancelled = () => signal.aborted;
    await bill.admission.reserve({ pricing: model.pricing, inputTokens: mostTokens, outputTokens: 0, isCancelled });
    const { body, headers = {}, writes } = await work(bill);
    await bill.settle(200, undefined, writes);
    const told = { ...headers };
    if (bill.isPriced) told["dragoman-cost-usd"] = formatUsd(bill.cost);
    if (bill.adjustments.length) told["dragoman-adjusted"] = headerText(describeAdjustments(bill.adjustments));
    return { body, headers: told };
  } catch (thrown) {
    const error = asGatewayError(signal.aborted ? signal.reason : thrown);
    // A provider that was cut off may have done the work all the same.
    if (signal.aborted && bill.channel && !bill.isPriced) chargeInput(bill, model, 0, likelyTokens);
    await bill.settle(error.status, error).catch(() => {});
    throw error;
  }
}
