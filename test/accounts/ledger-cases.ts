import fc from "fast-check";
import { sql } from "kysely";
import { describe, expect, test, vi } from "vitest";
import { DAY, HOUR } from "../../src/accounts/periods.ts";
import { findRequest, requestLog } from "../../src/accounts/request-log.ts";
import { costOf, rollUp } from "../../src/accounts/rollups.ts";
import { usageReport } from "../../src/accounts/usage-report.ts";
import { parseUsd } from "../../src/catalog/pricing.ts";
import { charge, entry, refusal, spent, start } from "./fixtures.ts";

const BEGIN = Date.parse("2026-11-20T00:00Z");
const CACHED = { input: 2, output: 10, cache_read: 0.2, cache_write_5m: 2.5, cache_write_1h: 4 };

const moment = fc
  .tuple(fc.nat(20), fc.constantFrom(0, 0, HOUR, 5 * HOUR + 1, DAY - 1))
  .map(([day, offset]) => BEGIN + day * DAY + offset);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

/** Three weeks of requests, recorded out of order and rolled up in several goes, with the last few not rolled up. */
async function history(accounts) {
  const keys = [(await accounts.keys.create("a")).key, (await accounts.keys.create("b")).key];
  const dimensions = {
    key_id: fc.constantFrom(...keys.map(({ id }) => id)),
    model: fc.constantFrom("small", "large"),
    provider: fc.constantFrom("gpt", "claude"),
  };
  const request = fc.record({ ...dimensions, at: moment, input: fc.nat(9999), status: fc.constantFrom(200, 200, 502) });
  const requests = [];
  for (const seed of [1, 2, 3]) {
    await rollUp(accounts.database);
    const batch = fc
      .sample(request, { seed, numRuns: seed === 3 ? 50 : 1100 })
      .map(async ({ key_id, input, ...rest }) => ({
        key_id,
        ...(await charge(accounts, accounts.keys.find(key_id), { input }, rest, { input: 0.123457, output: 1 })),
      }));
    requests.push(...(await Promise.all(batch)));
  }
  const filters = Object.entries({ ...dimensions, from: moment, to: moment }).map(([name, each]) => [
    name,
    maybe(each),
  ]);
  return { requests, filter: fc.record(Object.fromEntries(filters)) };
}

function passes(request, { from = 0, to = Number.POSITIVE_INFINITY, ...exact }) {
  const matches = Object.entries(exact).every(([name, value]) => value === undefined || request[name] === value);
  return matches && request.at >= from && request.at < to;
}

export function ledgerCases(newLocation) {
  describe("the ledger", () => {
    test("gives back all of an entry, with what caching saved", async () => {
      const accounts = await start(newLocation());
      const { key } = await accounts.keys.create("ci");
      const tokens = { input: 1, cacheRead: 1e6, cacheWrite5m: 1e5, cacheWrite1h: 1e4, output: 9, reasoning: 4 };
      const facts = {
        modelAsked: "alias",
        channel: "gpt#2",
        upstreamFormat: "messages",
        streamed: true,
        error: { code: "stream_cut", message: "Cut\0 short" },
        firstTokenMs: 3,
        attempts: [
          { channel: "gpt#1", code: "refused", ms: 1 },
          { channel: "gpt#2", status: 200, ms: 8 },
        ],
        adjustments: [{ kind: "hint", field: "seed", change: "left out" }],
      };
      const usage = { ...tokens, webSearches: 2, serviceTier: "flex", estimated: true };
      const made = await charge(accounts, key, usage, facts, CACHED);
      const saved = parseUsd("1.73");
      expect(await findRequest(accounts.database, made.id)).toEqual({ ...made, seq: 1, keyId: key.id, saved });
      await charge(accounts, key);
      expect(await usageReport(accounts.database, { by: [], limit: 1 })).toMatchObject([
        { requests: 2, errors: 1, saved: Number(saved), duration_ms: 20, first_token_ms: 3, first_tokens: 1 },
      ]);
    });

    test("any report equals the sum of its requests", async () => {
      const accounts = await start(newLocation());
      const { requests, filter } = await history(accounts);
      const grouping = [fc.subarray(["key_id", "model", "provider"]), fc.constantFrom(undefined, "day", "hour")];
      const property = fc.asyncProperty(filter, ...grouping, async (wanted, by, per) => {
        const nameOf = (group, start) => [start, ...by.map((name) => group[name])].join();
        const expected = {};
        for (const request of requests.filter((each) => passes(each, wanted))) {
          const name = nameOf(request, per && request.at - (request.at % { day: DAY, hour: HOUR }[per]));
          const [count, errors, cost] = expected[name] ?? [0, 0, 0n];
          expected[name] = [count + 1, errors + Number(request.status === 502), cost + request.cost];
        }
        const groups = await usageReport(accounts.database, { ...wanted, by, per, limit: 10_000 });
        const sums = groups.map((group) => [nameOf(group, group.start), [group.requests, group.errors, costOf(group)]]);
        expect(Object.fromEntries(sums)).toEqual(expected);
      });
      // A report by key reads whole weeks, and adds or takes back the days at each end.
      const weeks = [0, 1, 2, 3, 4, 5, 6].map((day) => {
        const from = BEGIN + day * DAY + HOUR + 1;
        return [{ from, to: from + 13 * DAY }, ["key_id"], undefined];
      });
      await fc.assert(property, { seed: 7, numRuns: 120, examples: weeks });
    });

    test("any search of the log finds exactly its requests, the latest first", async () => {
      const accounts = await start(newLocation());
      const { requests, filter } = await history(accounts);
      const property = fc.asyncProperty(filter, fc.constantFrom(undefined, 200, 502), async (wanted, status) => {
        const found = [];
        for await (const page of requestLog(accounts.database, { ...wanted, status }, 100)) found.push(...page);
        const expected = requests.filter((each) => passes(each, { ...wanted, status })).reverse();
        expect(found.map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
      });
      await fc.assert(property, { seed: 7, numRuns: 60 });
    });
  });

  describe("while the ledger cannot be written", () => {
    const rename = (accounts, from, to) =>
      sql.raw(`alter table ${from} rename to ${to}`).execute(accounts.database.query);

    async function failingCharge(options) {
      const accounts = await start(newLocation(), options);
      const { key } = await accounts.keys.create("ci");
      const admission = await accounts.admit(key, 0);
      await rename(accounts, "ledger", "away");
      return { accounts, key, settling: admission.settle(entry({ input: 1000 })) };
    }

    test("new work is refused, and an answer waits until its charge is made", async () => {
      const { accounts, key, settling } = await failingCharge();
      await vi.waitUntil(() => !accounts.isReady);
      expect(await refusal(() => accounts.admit(key, 0))).toMatchObject({ status: 503, retryable: true });
      await rename(accounts, "away", "ledger");
      await settling;
      await charge(accounts, key, { input: 1000 });
      expect(await spent(accounts, key)).toBe("0.002");
    });

    test("an answer that has waited too long fails, and its charge is still made", async () => {
      const { accounts, key, settling } = await failingCharge({ commitWaitMs: 1 });
      await expect(settling).rejects.toMatchObject({ status: 503 });
      await rename(accounts, "away", "ledger");
      await vi.waitUntil(() => accounts.isReady, 5000);
      expect(await spent(accounts, key)).toBe("0.001");
    });

    test("stopping names the requests that went unrecorded", async () => {
      const { accounts, settling } = await failingCharge({ commitWaitMs: 1 });
      await Promise.allSettled([settling, accounts.close()]);
      expect(accounts.errors.at(-1).message).toMatch(/could not be put in the ledger: req_/);
    });
  });
}
