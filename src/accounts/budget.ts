import { affordableOutput, type InputLimits, type Pricing, upperBound } from "../catalog/pricing.ts";

/** An output limit is not lowered below this. A shorter answer is seldom worth paying for. */
const OUTPUT_FLOOR = 256;

export interface Demand extends InputLimits {
  /** The output limit of each candidate. */
  outputTokens: number;
  candidates?: number;
  /** What this request has cost already, on an earlier model or hop. */
  spent?: bigint;
}

/** `hold` is what the request reserves from now on. */
export type Verdict =
  | { outcome: "granted"; hold: bigint; outputTokens: number }
  | { outcome: "blocked"; hold: bigint }
  | { outcome: "unaffordable"; hold: bigint; left: bigint; needed: bigint };

/** Other reservations never shorten an answer, since most of each comes back. They only make it wait. */
export function judge(pricing: Pricing, demand: Demand, unspent: bigint, heldByOthers: bigint): Verdict {
  const { inputTokens, serviceTier, webSearches, candidates = 1, spent = 0n } = demand;
  const boundOf = (each: number) =>
    upperBound(pricing, { inputTokens, serviceTier, webSearches, outputTokens: each * candidates });
  const left = unspent - spent;
  let { outputTokens } = demand;
  let bound = boundOf(outputTokens);
  if (bound > left && bound > 0n) {
    const needed = boundOf(Math.min(outputTokens, OUTPUT_FLOOR));
    if (needed > left) return { outcome: "unaffordable", hold: spent, left, needed };
    outputTokens = Math.floor(affordableOutput(pricing, demand, left) / candidates);
    bound = boundOf(outputTokens);
  }
  if (bound > left - heldByOthers && bound > 0n) return { outcome: "blocked", hold: spent };
  return { outcome: "granted", hold: spent + bound, outputTokens };
}
