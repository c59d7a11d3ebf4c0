// What a generation may cost before it is sent, and what it did cost afterwards.
import { GatewayError } from "../conversation/errors.ts";
import { estimateInput, estimateOutput, mostInput } from "../conversation/estimate.ts";
import { asObject } from "../conversation/loose.ts";
import type { ReplyBuilder } from "../conversation/reply-builder.ts";
import type { ClientRequest, Request } from "../conversation/request.ts";
import { noUsage, totalInput, type Usage } from "../conversation/usage.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Translation } from "../translation/translate-request.ts";
import type { Bill } from "./bill.ts";

/** Stands in for the window of a model that does not state one. */
const LARGE_WINDOW = 262_144;
/** The searches reserved for a request that does not limit them. */
export const USUAL_SEARCHES = 10;

interface Claim {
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
  const mostByBytes = hasHiddenInput(client)
    ? Number.POSITIVE_INFINITY
    : mostInput(client, bytes, traits.quirks.imageTokens);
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

/** A cache, a saved prompt or a thread is input that the provider keeps, and that the request's size does not show. */
function hasHiddenInput({ body }: ClientRequest): boolean {
  const { cachedContent, cached_content, prompt, thread } = body;
  return Boolean(cachedContent || cached_content || prompt || (thread && asObject(thread).previous_message_id));
}

/** For work that takes no limit, and so could cost more than is left. */
export function unboundedCost(work: string): GatewayError {
  const message = `This key has a budget, and the cost of ${work} cannot be held within it. Do without, or use another key.`;
  return new GatewayError(403, "cost_not_bounded", message);
}

/** The usage of a call that the provider did not count to its end. `firstPart` is the first that this call wrote. */
export function estimate(request: Request, built?: ReplyBuilder, firstPart = 0, candidates = 1): Usage {
  const known = built?.usage ?? noUsage();
  const written = estimateOutput(built?.parts.slice(firstPart) ?? []);
  // Text of long tokens would otherwise be charged for more than the provider could write, or than was reserved.
  const limit = (request.settings.maxOutputTokens ?? written) * candidates;
  return {
    ...known,
    input: totalInput(known) > 0 ? known.input : estimateInput(request),
    output: Math.max(known.output, Math.min(written, limit)),
    estimated: true,
  };
}
