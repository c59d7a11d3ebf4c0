// What a generation may cost before it is sent, and what it did cost afterwards.
import { GatewayError } from "../conversation/errors.ts";
import { estimateInput, estimateOutput, mediaOf, mostInput } from "../conversation/estimate.ts";
import { asObject } from "../conversation/loose.ts";
import type { ReplyBuilder } from "../conversation/reply-builder.ts";
import type { ClientRequest, Request } from "../conversation/request.ts";
import { noUsage, totalInput, type Usage } from "../conversation/usage.ts";
import type { Channel } from "../routing/served-model.ts";
import type { Translation } from "../translation/translate-request.ts";
import type { Bill } from "./bill.ts";

/** Stands in for the window of a model that does not state one. */
const LARGE_WINDOW = 262_144;
/** Providers call their counts approximate. */
const COUNT_MARGIN = 1.25;
/** The searches reserved for a request that does not limit them. */
export const USUAL_SEARCHES = 10;

export interface Claim {
  client: ClientRequest;
  channel: Channel;
  translation: Translation;
  /** The size of the request, with any history that the provider holds. */
  bytes: number;
  isCancelled(): boolean;
  /** The provider's own count of the input, where it has one. */
  countInput(): Promise<number | undefined> | undefined;
}

/** Reserves the most that the request can cost. Gives a lower output limit where only that is affordable. */
export function reserve(bill: Bill, claim: Claim): Promise<number | undefined> {
  const { client, bytes } = claim;
  const { contextWindow, quirks } = claim.channel.traits;
  if (hasHiddenInput(client)) return hold(bill, claim, contextWindow ?? LARGE_WINDOW);
  const mostByBytes = mostInput(client, bytes, quirks.imageTokens);
  if (!Number.isFinite(mostByBytes)) return holdForDocuments(bill, claim);
  return hold(bill, claim, Math.min(mostByBytes, contextWindow ?? mostByBytes));
}

/** A document may fill the window. Where the budget cannot hold that much, the provider is asked what it takes. */
async function holdForDocuments(bill: Bill, claim: Claim): Promise<number | undefined> {
  const window = claim.channel.traits.contextWindow ?? LARGE_WINDOW;
  const holdCounted = async () => {
    // What lies behind a link can change between the count and the call.
    const hasLink = mediaOf(claim.client).some(({ source }) => source.type === "url");
    const counted = hasLink ? undefined : await claim.countInput();
    return hold(bill, claim, counted ? Math.min(Math.ceil(counted * COUNT_MARGIN), window) : window);
  };
  const outputCap = await hold(bill, claim, window).catch((error) => {
    if (error instanceof GatewayError && error.status === 402) return 0;
    throw error;
  });
  return outputCap === undefined ? undefined : holdCounted();
}

async function hold(bill: Bill, claim: Claim, inputTokens: number): Promise<number | undefined> {
  const { traits, model } = claim.channel;
  const { settings, webSearch } = claim.translation.request;
  const asked = settings.maxOutputTokens ?? traits.maxOutputTokens ?? traits.contextWindow ?? LARGE_WINDOW;
  const { outputTokens } = await bill.admission.reserve({
    pricing: model.pricing,
    inputTokens,
    outputTokens: asked,
    candidates: claim.client.candidates,
    serviceTier: settings.serviceTier,
    webSearches: webSearch && (webSearch.maxUses ?? USUAL_SEARCHES),
    spent: bill.cost,
    isCancelled: claim.isCancelled,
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
