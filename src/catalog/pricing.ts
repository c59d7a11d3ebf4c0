// Money is a bigint of picodollars: a price of up to six decimals per million tokens is then a whole number per token.
import { totalInput, type Usage } from "../conversation/usage.ts";

/** USD per million tokens. */
export interface TokenPrices {
  input: number;
  output: number;
  cache_read?: number;
  cache_write_5m?: number;
  cache_write_1h?: number;
}

/** Reprices a whole request whose total input is above the threshold. */
export interface PriceTier extends TokenPrices {
  above_input_tokens: number;
}

/** An absent cache price is the price of input; in a tier, it keeps its multiple of input. Never change one in use. */
export interface Pricing extends TokenPrices {
  tiers?: readonly PriceTier[];
  /** What each service tier multiplies the token prices by, such as `{ flex: 0.5 }`. */
  service_tiers?: Readonly<Record<string, number>>;
  /** USD per thousand searches. */
  web_search_per_1k?: number;
}

/** The rates of one request, in whole picodollars per token or per search. Shared between requests. */
export interface Rates {
  readonly input: number;
  readonly cacheRead: number;
  readonly cacheWrite5m: number;
  readonly cacheWrite1h: number;
  readonly output: number;
  readonly webSearch: number;
}

/** The most that a request may send, and the searches that it may run. */
export interface InputLimits {
  inputTokens: number;
  serviceTier?: string;
  webSearches?: number;
}

interface Step {
  above: number;
  rates: Rates;
  /** The dearest rates that a request can pay which may reach this step. Every input bucket is in `input`. */
  ceiling: Rates;
  lower: Step | undefined;
}

/** The highest step of each service tier. */
interface RateCard {
  standard: Step;
  byServiceTier: Map<string, Step>;
}

const DECIMALS = 12;
const PICODOLLARS_PER_USD = 10n ** BigInt(DECIMALS);
const cards = new WeakMap<Pricing, RateCard>();

export function priceUsage(pricing: Pricing, usage: Usage): { cost: bigint; rates: Rates } {
  const { rates } = stepFor(pricing, totalInput(usage), usage.serviceTier);
  const input =
    times(usage.input, rates.input) +
    times(usage.cacheRead, rates.cacheRead) +
    times(usage.cacheWrite5m, rates.cacheWrite5m) +
    times(usage.cacheWrite1h, rates.cacheWrite1h);
  return { cost: input + times(usage.output, rates.output) + times(usage.webSearches, rates.webSearch), rates };
}

/** No request within these limits costs more, however its input splits, and even if it is served at the standard tier. */
export function upperBound(pricing: Pricing, limits: InputLimits & { outputTokens: number }): bigint {
  const { ceiling } = stepFor(pricing, limits.inputTokens, limits.serviceTier);
  return costBeforeOutput(ceiling, limits) + times(limits.outputTokens, ceiling.output);
}

/** The most output tokens whose `upperBound` fits the budget: 0 if the input alone does not, Infinity if they are free. */
export function affordableOutput(pricing: Pricing, limits: InputLimits, budget: bigint): number {
  const { ceiling } = stepFor(pricing, limits.inputTokens, limits.serviceTier);
  const left = budget - costBeforeOutput(ceiling, limits);
  if (left < 0n) return 0;
  return ceiling.output === 0 ? Number.POSITIVE_INFINITY : Number(left / BigInt(ceiling.output));
}

/** Fills in the cache prices that are absent, each at the multiple of input that it has in `like`. */
export function withCachePrices(prices: TokenPrices, like?: TokenPrices): Required<TokenPrices> {
  const scaled = (price: number | undefined) =>
    price === undefined || !like?.input ? undefined : Math.round((price / like.input) * prices.input * 1e6) / 1e6;
  const write = prices.cache_write_5m ?? scaled(like?.cache_write_5m) ?? prices.input;
  return {
    input: prices.input,
    output: prices.output,
    cache_read: prices.cache_read ?? scaled(like?.cache_read) ?? prices.input,
    cache_write_5m: write,
    cache_write_1h: prices.cache_write_1h ?? scaled(like?.cache_write_1h) ?? write,
  };
}

/** The exact decimal, without trailing zeros. */
export function formatUsd(picodollars: bigint): string {
  if (picodollars < 0n) return `-${formatUsd(-picodollars)}`;
  const digits = picodollars.toString().padStart(DECIMALS + 1, "0");
  const point = digits.length - DECIMALS;
  let end = digits.length;
  while (end > point && digits[end - 1] === "0") end--;
  return end === point ? digits.slice(0, point) : `${digits.slice(0, point)}.${digits.slice(point, end)}`;
}

/** Picodollars, rounded down. Throws a RangeError on anything but a decimal amount of zero or more. */
export function parseUsd(amount: string | number): bigint {
  const match = /^(\d{1,30})(?:\.(\d{1,30}))?(?:e([+-]?\d{1,3}))?$/i.exec(String(amount));
  if (!match) throw new RangeError("An amount of USD is a decimal number of zero or more, such as 12.50.");
  const [, whole = "", fraction = "", exponent = "0"] = match;
  const shift = Number(exponent) - fraction.length;
  const scaled = BigInt(whole + fraction) * PICODOLLARS_PER_USD;
  return shift < 0 ? scaled / 10n ** BigInt(-shift) : scaled * 10n ** BigInt(shift);
}

function times(count: number, rate: number): bigint {
  if (!(count > 0)) return 0n;
  const whole = Math.ceil(count);
  return whole * rate <= Number.MAX_SAFE_INTEGER ? BigInt(whole * rate) : BigInt(whole) * BigInt(rate);
}

function costBeforeOutput(ceiling: Rates, limits: InputLimits): bigint {
  return times(limits.inputTokens, ceiling.input) + times(limits.webSearches ?? 0, ceiling.webSearch);
}

function stepFor(pricing: Pricing, inputTokens: number, serviceTier: string | undefined): Step {
  const card = cards.get(pricing) ?? drawUpCard(pricing);
  let step = (serviceTier && card.byServiceTier.get(serviceTier)) || card.standard;
  while (step.lower && inputTokens <= step.above) step = step.lower;
  return step;
}

function drawUpCard(pricing: Pricing): RateCard {
  const serviceTiers = Object.entries(pricing.service_tiers ?? {});
  const card = {
    standard: highestStep(pricing, 1),
    byServiceTier: new Map(serviceTiers.map(([name, multiplier]) => [name, highestStep(pricing, multiplier)])),
  };
  cards.set(pricing, card);
  return card;
}

function highestStep(pricing: Pricing, multiplier: number): Step {
  const stepAbove = (lower: Step | undefined, above: number, prices: TokenPrices): Step => {
    const dearest = ratesOf(pricing, prices, Math.max(multiplier, 1));
    const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = dearest;
    const ceiling = {
      ...dearest,
      input: Math.max(input, cacheRead, cacheWrite5m, cacheWrite1h, lower?.ceiling.input ?? 0),
      output: Math.max(output, lower?.ceiling.output ?? 0),
    };
    return { above, rates: ratesOf(pricing, prices, multiplier), ceiling, lower };
  };
  return (pricing.tiers ?? [])
    .toSorted((a, b) => a.above_input_tokens - b.above_input_tokens)
    .reduce((lower, tier) => stepAbove(lower, tier.above_input_tokens, tier), stepAbove(undefined, 0, pricing));
}

function ratesOf(pricing: Pricing, stepPrices: TokenPrices, multiplier: number): Rates {
  const prices = withCachePrices(stepPrices, pricing);
  const perToken = (price: number) => Math.round(price * 1e6 * multiplier);
  return {
    input: perToken(prices.input),
    cacheRead: perToken(prices.cache_read),
    cacheWrite5m: perToken(prices.cache_write_5m),
    cacheWrite1h: perToken(prices.cache_write_1h),
    output: perToken(prices.output),
    webSearch: Math.round((pricing.web_search_per_1k ?? 0) * 1e9),
  };
}
