import { findModel } from "../catalog/catalog.ts";
import { formatUsd, type Pricing, priceUsage, type TokenPrices, withCachePrices } from "../catalog/pricing.ts";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import type { Request } from "../conversation/request.ts";
import { noUsage, type Usage } from "../conversation/usage.ts";
import { nearestModel } from "./targets.ts";

/** Providers cache no shorter prompt. Some models need up to four times as much. */
const SHORTEST_CACHED = 1024;

/** The tokens of one call to a model. */
export interface CallSize {
  input: number;
  output?: number;
}

export interface CostEstimate {
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** Exact decimals, in USD. */
  uncached: string;
  /** If each call finds the prompt of the call before it in the cache, and adds the rest. */
  cached: string;
  /** The higher price tiers that are reached. `firstCall` counts from 1 in its conversation, which `place` locates. */
  tiers: {
    aboveInputTokens: number;
    input: number;
    output: number;
    firstCall: number;
    place?: string;
    calls: number;
  }[];
}

/** The exact cost in USD of one call, on a catalog model or at the given prices. */
export function price(model: string | Pricing, usage: Partial<Usage>): string {
  return formatUsd(priceUsage(pricingOf(model), { ...noUsage(), ...usage }).cost);
}

/** The cost of one conversation's calls, with and without caching. */
export function estimateCost(model: string | Pricing, calls: Iterable<CallSize>): CostEstimate {
  const tally = new CostTally(pricingOf(model));
  tally.addConversation(calls);
  return tally.estimate();
}

export function pricingOf(model: string | Pricing): Pricing {
  if (typeof model !== "string") return model;
  const known = findModel(model);
  if (known?.pricing) return known.pricing;
  const meant = !known && nearestModel(model);
  const advice = meant ? `Did you mean ${meant}? If not, state its prices.` : "State its prices.";
  throw new GatewayError(400, "model_not_priced", `The catalog has no price for ${model}. ${advice}`);
}

/** A reseller's prices for a model. Its cache prices and tiers keep the multiples that they have in `like`. */
export function repriced(stated: TokenPrices, like: Pricing | undefined): Pricing {
  const scaled = (tier: TokenPrices, kind: "input" | "output") =>
    Math.round((stated[kind] * tier[kind] * 1e6) / (like?.[kind] || 1)) / 1e6;
  const tiers = like?.tiers?.map((tier) => ({
    above_input_tokens: tier.above_input_tokens,
    input: scaled(tier, "input"),
    output: scaled(tier, "output"),
  }));
  return { ...withCachePrices(stated, like), tiers };
}

/** Adds up any number of conversations at one model's prices. */
export class CostTally {
  private readonly pricing: Pricing;
  private readonly tiers: CostEstimate["tiers"];
  private readonly totals = { calls: 0, inputTokens: 0, outputTokens: 0 };
  private uncached = 0n;
  private cached = 0n;

  constructor(pricing: Pricing) {
    this.pricing = pricing;
    this.tiers = (pricing.tiers ?? [])
      .toSorted((a, b) => a.above_input_tokens - b.above_input_tokens)
      .map(({ above_input_tokens: aboveInputTokens, input, output }) => ({
        aboveInputTokens,
        input,
        output,
        firstCall: 0,
        calls: 0,
      }));
  }

  addConversation(calls: Iterable<CallSize>, place?: string): void {
    let position = 0;
    let inCache = 0;
    for (const { input, output = 0 } of calls) {
      if (![input, output].every((count) => Number.isSafeInteger(count) && count >= 0))
        throw invalidRequest("", "A count of tokens is a whole number of zero or more.");
      const plain = { ...noUsage(), input, output };
      const isCached = input >= SHORTEST_CACHED;
      const cacheRead = Math.min(inCache, input);
      const caching = isCached ? { ...plain, input: 0, cacheRead, cacheWrite5m: input - cacheRead } : plain;
      inCache = isCached ? input : 0;
      this.uncached += priceUsage(this.pricing, plain).cost;
      this.cached += priceUsage(this.pricing, caching).cost;
      this.count(input, output, ++position, place);
    }
  }

  estimate(): CostEstimate {
    const tiers = this.tiers.filter(({ calls }) => calls > 0);
    return { ...this.totals, uncached: formatUsd(this.uncached), cached: formatUsd(this.cached), tiers };
  }

  private count(input: number, output: number, position: number, place?: string): void {
    this.totals.calls++;
    this.totals.inputTokens += input;
    this.totals.outputTokens += output;
    const tier = this.tiers.findLast(({ aboveInputTokens }) => input > aboveInputTokens);
    if (!tier) return;
    if (tier.calls === 0) Object.assign(tier, { firstCall: position }, place && { place });
    tier.calls++;
  }
}

/** The calls that made a history: one for each of the assistant's turns, and one more if an answer is still due. */
export async function callsBehind(
  request: Request,
  count: (part: Request) => Promise<number>,
  lastOutput: number,
): Promise<CallSize[]> {
  const calls: CallSize[] = [];
  let input = await count({ ...request, turns: [] });
  for (const turn of request.turns) {
    const tokens = await count({ ...request, turns: [turn], tools: [] });
    if (turn.role === "assistant") calls.push({ input, output: tokens });
    input += tokens;
  }
  if (request.turns.at(-1)?.role !== "assistant") calls.push({ input, output: lastOutput });
  return calls;
}
