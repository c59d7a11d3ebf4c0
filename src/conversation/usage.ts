/** What one call to a provider used. The token buckets do not overlap, except that `reasoning` is part of `output`. */
export interface Usage {
  /** Input that was neither read from a cache nor written to one. */
  input: number;
  cacheRead: number;
  /** Writes with the provider's standard lifetime: five minutes at Anthropic, thirty at OpenAI. */
  cacheWrite5m: number;
  /** Writes with the provider's extended lifetime. */
  cacheWrite1h: number;
  output: number;
  reasoning: number;
  webSearches: number;
  /** The tier that the provider says it served, such as `flex` or `priority`. */
  serviceTier?: string;
  /** The provider did not report everything, so the gateway counted. */
  estimated?: boolean;
}

export function noUsage(): Usage {
  return { input: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0, output: 0, reasoning: 0, webSearches: 0 };
}

export function totalInput(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite5m + usage.cacheWrite1h;
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite5m: a.cacheWrite5m + b.cacheWrite5m,
    cacheWrite1h: a.cacheWrite1h + b.cacheWrite1h,
    output: a.output + b.output,
    reasoning: a.reasoning + b.reasoning,
    webSearches: a.webSearches + b.webSearches,
    serviceTier: b.serviceTier ?? a.serviceTier,
    estimated: a.estimated || b.estimated,
  };
}

const LARGEST_BELIEVABLE_COUNT = 100_000_000;

export function isCount(value: unknown): value is number {
  return typeof value === "number" && value >= 0 && value <= LARGEST_BELIEVABLE_COUNT;
}

/** A provider's counter as a whole number. Anything unbelievable counts as zero, so that it cannot credit an account. */
export function count(value: unknown): number {
  return isCount(value) ? Math.ceil(value) : 0;
}
