// What a generation may cost before it is sent, and what it did cost afterwards.
import { findModel } from "../catalog/catalog.ts";
import { estimateInput, estimateOutput, mostInput } from "../conversation/estimate.ts";
import type { ReplyBuilder } from "../conversation/reply-builder.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { noUsage, totalInput, type Usage } from "../conversation/usage.ts";
import type { CallBody } from "../providers/provider.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Translation } from "../translation/translate-request.ts";
import type { Bill } from "./bill.ts";

/** Stands in for the window of a model that does not state one. */
const LARGE_WINDOW = 262_144;
/** The searches reserved for a request that does not limit them. */
export const USUAL_SEARCHES = 10;

export function sizeOf(body: CallBody): number {
  return Array.isArray(body) ? body.reduce((size, piece) => size + piece.length, 0) : Buffer.byteLength(body);
}

export interface Claim {
  client: ClientRequest;
  channel: Channel;
  translation: Translation;
  /** The size of the request, with any history that the provider holds. */
  bytes: number;
  isCancelled(): boolean;
}

/** Reserves the most that the request can cost. Gives a lower output limit where only that is affordable. */
export async function reserve(
  bill: Bill,
  { client, channel, translation, bytes, isCancelled }: Claim,
): Promise<number | undefined> {
  const { traits, model } = channel;
  const { settings, webSearch } = translation.request;
  const window = traits.contextWindow ?? LARGE_WINDOW;
  const asked = settings.maxOutputTokens ?? traits.maxOutputTokens ?? window;
  // What a provider keeps for a request, such as a cache, is input that the request's size does not show.
  const hasHiddenInput = Boolean(client.body.cachedContent ?? client.body.cached_content);
  const mostByBytes = hasHiddenInput ? Number.POSITIVE_INFINITY : mostInput(client, bytes);
  const { outputTokens } = await bill.admission.reserve({
    pricing: model.pricing,
    inputTokens: Number.isFinite(mostByBytes) ? Math.min(mostByBytes, traits.contextWindow ?? mostByBytes) : window,
    outputTokens: asked,
    candidates: client.candidates,
    serviceTier: settings.serviceTier,
    webSearches: webSearch && (webSearch.maxUses ?? USUAL_SEARCHES),
    spent: bill.cost,
    isCancelled,
  });
  return outputTokens < asked ? outputTokens : undefined;
}

/** Charges one call, and returns its usage. What the provider did not count, the gateway estimates. */
export function charge(
  bill: Bill,
  channel: Channel,
  { request }: Translation,
  built: ReplyBuilder | undefined,
  firstPart = 0,
): Usage {
  const usage = built?.hasFinalUsage ? built.usage : estimate(request, built, firstPart);
  bill.charge(usage, channel.model.pricing);
  for (const side of built?.sideUsage ?? []) {
    bill.charge(side.usage, (side.model && findModel(side.model)?.pricing) || channel.model.pricing);
  }
  return usage;
}

function estimate(request: Translation["request"], built: ReplyBuilder | undefined, firstPart: number): Usage {
  const known = built?.usage ?? noUsage();
  return {
    ...known,
    input: totalInput(known) > 0 ? known.input : estimateInput(request),
    output: Math.max(known.output, estimateOutput(built?.parts.slice(firstPart) ?? [])),
    estimated: true,
  };
}
