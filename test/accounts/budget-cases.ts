import { afterEach, describe, expect, test, vi } from "vitest";
import { rollUp } from "../../src/accounts/rollups.ts";
import { parseUsd } from "../../src/catalog/pricing.ts";
import { charge, entry, FLAT, raceForBudget, reserve, spent, start, stop } from "./fixtures.ts";

const TIERED = { input: 0.6, output: 3.6, tiers: [{ above_input_tokens: 272_000, input: 1.2, output: 5.4 }] };

export function budgetCases(newLocation) {
  afterEach(() => vi.useRealTimers());

  async function withKey(limits, options) {
    const location = await newLocation();
    const accounts = await start(location, options);
    return { location, accounts, key: (await accounts.keys.create("ci", limits)).key };
  }

  describe("spend", () => {
    test("20 calls of 10,000 input tokens at 0.60 cost exactly 0.12, before and after rolling up", async () => {
      const { accounts, key } = await withKey();
      await Promise.all(Array.from({ length: 20 }, () => charge(accounts, key, { input: 10_000 }, {}, TIERED)));
      expect(await spent(accounts, key)).toBe("0.12");
      await rollUp(accounts.database);
      expect(await spent(accounts, key)).toBe("0.12");
    });

    test.each([
      [272_000, "0.1668"],
      [272_001, "0.3318012"],
    ])("%i tokens in and 1,000 out cost %s", async (input, cost) => {
      const { accounts, key } = await withKey();
      await charge(accounts, key, { input, output: 1000 }, {}, TIERED);
      expect(await spent(accounts, key)).toBe(cost);
    });

    test("stays exact beyond 64 bits of picodollars", async () => {
      const { accounts, key } = await withKey();
      for (let i = 0; i < 3; i++) await charge(accounts, key, {}, { cost: parseUsd("5000000.000000000001") });
      await rollUp(accounts.database);
      expect(await spent(accounts, key)).toBe("15000000.000000000003");
    });

    test("is never credited by a nonsensical entry", async () => {
      const { accounts, key } = await withKey();
      await charge(accounts, key, { input: 1000 });
      const usage = { ...entry().usage, input: -5, output: Number.NaN, cacheRead: 1e30 };
      await charge(accounts, key, {}, { usage, cost: -1n, durationMs: 1.5, model: "a\0b" });
      expect(await spent(accounts, key)).toBe("0.001");
    });

    test("is charged once, however often a request is settled", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" });
      const { admission } = await reserve(accounts, key, { outputTokens: 1000 });
      await Promise.all([admission.settle(entry({ output: 1000 })), admission.settle(entry({ output: 1000 }))]);
      admission.release();
      expect(await spent(accounts, key)).toBe("0.001");
      expect((await reserve(accounts, key, { outputTokens: 1e6 })).outputTokens).toBe(9000);
    });

    test("commits with the extra writes, and without them if they are refused", async () => {
      const { accounts, key } = await withKey();
      const extra = [{ table: "gateways", row: { id: "extra", started_at: 1, seen_at: Date.now() } }];
      await (await accounts.admit(key, 0)).settle(entry({ input: 1000 }), extra);
      const duplicate = (await accounts.admit(key, 0)).settle(entry({ input: 1000 }), extra);
      await expect(duplicate).rejects.toMatchObject({ name: "RefusedWrite" });
      expect([await spent(accounts, key), accounts.errors]).toEqual(["0.002", []]);
    });
  });

  describe("a budget", () => {
    test("that is nearly spent is not exceeded by 200 requests at once", async () => {
      expect(await raceForBudget([await start(newLocation())])).toEqual({ answered: 20, refused: 180, spent: "1" });
    });

    test("lowers an output limit that it cannot afford, for each candidate", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" });
      const asked = { inputTokens: 1000, outputTokens: 64_000, candidates: 3 };
      expect((await reserve(accounts, key, asked)).outputTokens).toBe(3000);
    });

    test("answers 402 below the floor, unless less than the floor was asked for", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.000255" });
      await expect(reserve(accounts, key, { outputTokens: 1000 })).rejects.toMatchObject({
        status: 402,
        details: { hints: { balance_usd: 0.000255, estimated_cost_usd: 0.000256 } },
      });
      expect((await reserve(accounts, key, { outputTokens: 16 })).outputTokens).toBe(16);
    });

    test("refuses an unpriced model and allows a free one, while a key without one reserves nothing", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0" });
      const unpriced = { pricing: undefined, inputTokens: 5, outputTokens: 5 };
      await expect(reserve(accounts, key, unpriced)).rejects.toMatchObject({ status: 403 });
      expect((await reserve(accounts, key, { ...unpriced, pricing: { input: 0, output: 0 } })).outputTokens).toBe(5);
      const admission = accounts.admit((await accounts.keys.create("free")).key, 0);
      expect([admission.hasBudget, admission.reserve(unpriced).outputTokens]).toEqual([false, 5]);
    });

    test("makes a request wait for another's reservation, and then gives it what is left", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" });
      const first = await reserve(accounts, key, { outputTokens: 64_000 });
      const second = reserve(accounts, key, { outputTokens: 64_000 });
      await first.admission.settle(entry({ output: 1000 }));
      expect((await second).outputTokens).toBe(9000);
    });

    test("ends the wait with a 429, or when the client leaves, holding nothing afterwards", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" }, { budgetWaitMs: 300 });
      const first = await reserve(accounts, key, { outputTokens: 10_000 });
      await Promise.all([
        expect(reserve(accounts, key, { outputTokens: 1 })).rejects.toMatchObject({ details: { retryAfter: 5 } }),
        expect(reserve(accounts, key, { outputTokens: 1, isCancelled: () => true })).rejects.toThrow("cancelled"),
      ]);
      first.admission.release();
      expect((await reserve(accounts, key, { outputTokens: 10_000 })).outputTokens).toBe(10_000);
    });

    test("keeps no hold for a request that ended while it was reserving", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" }, { budgetWaitMs: 2000 });
      const admission = await accounts.admit(key, 0);
      const reserving = admission.reserve({ pricing: FLAT, inputTokens: 0, outputTokens: 10_000 });
      admission.release();
      await expect(reserving).rejects.toThrow("cancelled");
      expect((await reserve(accounts, key, { outputTokens: 10_000 })).outputTokens).toBe(10_000);
    });

    test("replaces a hold when a request reserves again, counting what it has run up", async () => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01" }, { budgetWaitMs: 0 });
      const { admission } = await reserve(accounts, key, { outputTokens: 10_000 });
      const hop = { pricing: FLAT, inputTokens: 0, spent: parseUsd("0.004") };
      expect((await admission.reserve({ ...hop, outputTokens: 10_000 })).outputTokens).toBe(6000);
      await admission.reserve({ ...hop, outputTokens: 1000 });
      await expect(reserve(accounts, key, { outputTokens: 5001 })).rejects.toMatchObject({ status: 429 });
      expect((await reserve(accounts, key, { outputTokens: 5000 })).outputTokens).toBe(5000);
    });

    test("counts what was spent before it was set, even a moment before, and before a restart", async () => {
      const { location, accounts, key } = await withKey();
      const running = await accounts.admit(key, 0);
      await charge(accounts, key, { input: 1000 });
      const limited = await accounts.keys.change(key.id, undefined, { budgetUsd: "0.01" });
      const [{ admission }] = await Promise.all([
        reserve(accounts, limited, { outputTokens: 1 }),
        running.settle(entry({ input: 2000 })),
      ]);
      expect((await admission.reserve({ pricing: FLAT, inputTokens: 0, outputTokens: 1e6 })).outputTokens).toBe(7000);
      await stop(accounts);
      expect((await reserve(await start(location), limited, { outputTokens: 1e6 })).outputTokens).toBe(7000);
    });

    test.each([
      ["day", "2028-02-29T00:00Z", "2028-03-01T00:00Z"],
      ["week", "2028-02-28T00:00Z", "2028-03-06T00:00Z"],
      ["month", "2028-02-01T00:00Z", "2028-03-01T00:00Z"],
    ])("per %s runs from %s to %s", async (budgetPeriod, from, to) => {
      const { accounts, key } = await withKey({ budgetUsd: "0.01", budgetPeriod });
      await charge(accounts, key, { input: 1000 }, { at: Date.parse(from) - 1 });
      await charge(accounts, key, { input: 10_000 }, { at: Date.parse(from) });
      await rollUp(accounts.database);
      vi.setSystemTime(Date.parse(to) - 1);
      await expect(reserve(accounts, key, { outputTokens: 1 })).rejects.toThrow(
        `has $0 left of its $0.01 budget, and this request needs $0.000001. Have the budget raised, or wait until it resets at ${new Date(to).toISOString()}`,
      );
      vi.setSystemTime(Date.parse(to));
      expect((await reserve(accounts, key, { outputTokens: 1e6 })).outputTokens).toBe(10_000);
    });
  });
}
