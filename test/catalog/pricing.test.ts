import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { affordableOutput, formatUsd, parseUsd, priceUsage, upperBound } from "../../src/catalog/pricing.ts";
import { noUsage, totalInput } from "../../src/conversation/usage.ts";

const terra = {
  input: 0.6,
  output: 3.6,
  cache_read: 0.06,
  cache_write_5m: 0.75,
  cache_write_1h: 1.2,
  tiers: [{ above_input_tokens: 272_000, input: 1.2, output: 5.4 }],
  service_tiers: { flex: 0.5, priority: 2 },
  web_search_per_1k: 10,
};
const usd = (usage, pricing = terra) => formatUsd(priceUsage(pricing, { ...noUsage(), ...usage }).cost);

describe("the cost of a request", () => {
  test("twenty calls of 10,000 tokens at 0.60 cost exactly 0.12", () => {
    const { cost } = priceUsage(terra, { ...noUsage(), input: 10_000 });
    expect(formatUsd(cost * 20n)).toBe("0.12");
  });

  test.each([
    ["at the threshold, the low rate", { input: 272_000, output: 1000 }, "0.1668"],
    ["one token above it, the high rate on everything", { input: 272_001, output: 1000 }, "0.3318012"],
    ["cached tokens count towards a tier, at its multiple", { input: 1, cacheRead: 272_000 }, "0.0326412"],
    ["each bucket once", { input: 100, cacheRead: 100, cacheWrite5m: 100, cacheWrite1h: 100 }, "0.000261"],
    ["reasoning as part of output", { output: 1000, reasoning: 900 }, "0.0036"],
    ["a service tier on tokens, not on searches", { input: 1000, webSearches: 2, serviceTier: "flex" }, "0.0203"],
    ["an unknown service tier at the standard rate", { input: 1000, serviceTier: "constructor" }, "0.0006"],
    ["nothing for counts that make no sense", { input: -5, output: Number.NaN }, "0"],
  ])("charges %s", (_, usage, expected) => expect(usd(usage)).toBe(expected));

  test("stays exact beyond what a double holds", () => {
    expect(usd({ output: 99_999_999 }, { input: 0, output: 599.999999 })).toBe("59999.999300000001");
  });

  test("shares one rates object between requests", () => {
    const { rates } = priceUsage(terra, { ...noUsage(), input: 1 });
    expect(priceUsage(terra, { ...noUsage(), input: 2 }).rates).toBe(rates);
    expect(rates).toMatchObject({ input: 600_000, cacheRead: 60_000, webSearch: 10_000_000_000 });
  });
});

describe("reservations", () => {
  const price = fc.nat(50_000_000).map((micro) => micro / 1e6);
  const optional = fc.option(price, { nil: undefined });
  const prices = {
    input: price,
    output: price,
    cache_read: optional,
    cache_write_5m: optional,
    cache_write_1h: optional,
  };
  const pricings = fc.record({
    ...prices,
    tiers: fc.array(fc.record({ ...prices, above_input_tokens: fc.nat(3000) }), { maxLength: 3 }),
    service_tiers: fc.constant(terra.service_tiers),
    web_search_per_1k: optional,
  });
  const tokens = fc.nat(1000);
  const serviceTier = fc.constantFrom(undefined, "flex", "priority");
  const usages = fc.record({
    input: tokens,
    cacheRead: tokens,
    cacheWrite5m: tokens,
    cacheWrite1h: tokens,
    output: tokens,
    webSearches: fc.nat(3),
    serviceTier,
  });

  test("cover any split of the input, a shorter input, and a request served at the standard tier", () => {
    const property = fc.property(pricings, usages, tokens, (pricing, usage, slack) => {
      const bound = upperBound(pricing, {
        ...usage,
        inputTokens: totalInput(usage) + slack,
        outputTokens: usage.output,
      });
      expect(priceUsage(pricing, usage).cost).toBeLessThanOrEqual(bound);
      expect(priceUsage(pricing, { ...usage, serviceTier: undefined }).cost).toBeLessThanOrEqual(bound);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("the affordable output is the largest that fits", () => {
    const property = fc.property(pricings, tokens, tokens, serviceTier, (drawn, inputTokens, outputTokens, tier) => {
      const pricing = { ...drawn, output: drawn.output + 1 };
      const limits = { inputTokens, serviceTier: tier, webSearches: 1 };
      const budget = upperBound(pricing, { ...limits, outputTokens: outputTokens + 1 });
      expect(affordableOutput(pricing, limits, budget)).toBe(outputTokens + 1);
      expect(affordableOutput(pricing, limits, budget - 1n)).toBe(outputTokens);
    });
    fc.assert(property, { seed: 2 });
  });

  test("free output is unlimited only once the input is paid for", () => {
    expect(affordableOutput({ input: 1, output: 0 }, { inputTokens: 1 }, 1_000_000n)).toBe(Number.POSITIVE_INFINITY);
    expect(affordableOutput({ input: 1, output: 0 }, { inputTokens: 1 }, 999_999n)).toBe(0);
  });
});

describe("amounts of USD", () => {
  test("survive being written and read", () => {
    const property = fc.property(fc.bigInt(0n, 10n ** 24n), (amount) => parseUsd(formatUsd(amount)) === amount);
    fc.assert(property, { seed: 3 });
  });

  test.each([
    [0.1, "0.1"],
    [1e-7, "0.0000001"],
    ["100.50", "100.5"],
    ["100", "100"],
    ["0.0000000000019", "0.000000000001"],
  ])("reads %s as %s", (amount, expected) => expect(formatUsd(parseUsd(amount))).toBe(expected));

  test.each(["", "-1", "1,5", "$5", "0x10", Number.NaN, Number.POSITIVE_INFINITY])("refuses %s", (amount) => {
    expect(() => parseUsd(amount)).toThrow(RangeError);
  });
});
