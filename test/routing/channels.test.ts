import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { shouldFailOver } from "../../src/routing/failover.ts";
import { failure, routerFor } from "./setup.ts";

const provider = { type: "anthropic", api_key: "key" };
const providers = { a: provider, b: provider, c: provider, twice: { ...provider, api_key: ["one", "two"] } };
const on = (...names) => names.map((name) => ({ provider: name }));
const serving = (channels, more = {}) =>
  routerFor({ providers, models: { m: { channels, ...more }, spare: { channels: on("a") } } });

const outage = failure(500, "upstream_error");
const limited = (retryAfter) => failure(429, "rate_limit_exceeded", { retryAfter });

/** Sends one request. `errors` says how each provider fails; the others answer. */
function send(router, errors = {}, { name = "m", affinity = 1, pinned, accepts } = {}) {
  const route = router.route(router.resolve(name).model, affinity, pinned, accepts);
  const tried = [];
  for (let channel = route.next(); channel; channel = route.next()) {
    tried.push(channel.provider.name);
    const error = channel.model.id === name ? errors[channel.provider.name] : undefined;
    if (!error) {
      route.succeeded(channel);
      return { tried, channel };
    }
    route.failed(channel, error);
  }
  return { tried, error: route.exhausted() };
}

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());

test.each([
  [502, "upstream_unreachable", true],
  [401, "provider_credential_rejected", true],
  [402, "billing_error", true],
  [429, "insufficient_quota", true],
  [529, "overloaded", true],
  [504, "upstream_error", true],
  [504, "upstream_timeout", false],
  [502, "upstream_interrupted", false],
  [500, "internal_error", false],
  [400, "context_length_exceeded", false],
])("failing over after %i %s is %s", (status, code, expected) => {
  expect(shouldFailOver(failure(status, code))).toBe(expected);
});

describe("the order of channels", () => {
  const everyFails = { a: outage, b: outage, c: outage, twice: outage };
  const conversations = Array.from({ length: 4000 }, (_, affinity) => affinity);
  const homes = (router) => conversations.map((affinity) => send(router, {}, { affinity }).channel.account);
  const share = (accounts, account) => accounts.filter((each) => each === account).length / accounts.length;

  test("is as written, with every credential, unless priorities say otherwise", () => {
    expect(send(serving(on("b", "twice", "a")), everyFails).tried).toEqual(["b", "twice", "twice", "a"]);
    const channels = [{ provider: "a" }, { provider: "b", priority: 2 }, { provider: "c", priority: 1 }];
    expect(send(serving(channels), everyFails).tried).toEqual(["c", "b", "a"]);
  });

  test("follows the weights, which a provider's credentials divide", () => {
    const accounts = homes(
      serving([{ provider: "a", weight: 3 }, { provider: "c" }, { provider: "twice", weight: 1 }]),
    );
    expect(share(accounts, "a/0")).toBeCloseTo(0.75, 1);
    expect(share(accounts, "twice/1")).toBeCloseTo(0.125, 1);
    expect(share(accounts, "c/0")).toBe(0);
  });

  test("is the same on another gateway, and removing a channel moves no other's conversations", () => {
    const weighted = (...names) => serving(names.map((name) => ({ provider: name, weight: 1 })));
    const before = homes(weighted("a", "b", "c"));
    const after = homes(weighted("b", "a"));
    expect(before.map((account, index) => (account === "c/0" ? after[index] : account))).toEqual(after);
  });

  test("starts with a pinned channel while it is healthy", () => {
    const router = serving(on("a", "b"));
    expect(send(router, { b: outage }, { pinned: "b/0/m" }).tried).toEqual(["b", "a"]);
    expect(send(router, {}, { pinned: "b/0/m" }).tried).toEqual(["a"]);
  });
});

describe("after a failure", () => {
  test("the channel rests, and a conversation that moved stays where it is", () => {
    const router = serving(on("a", "b"));
    expect(send(router, { a: outage }).tried).toEqual(["a", "b"]);
    expect(send(router, {}, { affinity: 2 }).tried).toEqual(["b"]);
    expect(router.health()[0]).toMatchObject({ id: "a/0/m", state: "cooling", cause: "upstream_error" });
    vi.advanceTimersByTime(5000);
    expect(send(router, {}, { affinity: 3 }).tried).toEqual(["a"]);
    expect(send(router).tried).toEqual(["b"]);
  });

  test("the rest doubles with each outage, not with each request", () => {
    const router = serving(on("a"));
    const rest = () => router.health()[0].until - Date.now();
    for (let request = 0; request < 5; request++) expect(send(router, { a: outage }).tried).toEqual(["a"]);
    expect(rest()).toBe(5000);
    vi.advanceTimersByTime(5000);
    send(router, { a: outage });
    expect(rest()).toBe(10_000);
    send(router);
    expect(router.health()[0].state).toBe("healthy");
  });

  test("of the client's own, the channel stays healthy", () => {
    const router = serving(on("a"));
    send(router, { a: failure(400, "invalid_request") });
    expect(router.health()[0].state).toBe("healthy");
  });

  test("Retry-After holds back that model on that credential, and nothing else", () => {
    const router = serving(on("a"));
    send(router, { a: limited(30) });
    vi.advanceTimersByTime(10_000);
    const { tried, error } = send(router);
    expect(tried).toEqual([]);
    expect(error).toMatchObject({ status: 429, retryable: true, details: { retryAfter: 20 } });
    expect(send(router, {}, { name: "spare" }).tried).toEqual(["a"]);
    vi.advanceTimersByTime(20_000);
    expect(send(router).tried).toEqual(["a"]);
  });

  test.each([
    [429, "insufficient_quota", "waiting"],
    [401, "provider_credential_rejected", "waiting"],
    [403, "provider_credential_rejected", "healthy"],
  ])("after %i %s the credential's other models are %s", (status, code, state) => {
    const router = serving(on("a"));
    send(router, { a: failure(status, code, { retryAfter: 30 }) });
    expect(router.health().find(({ model }) => model === "spare").state).toBe(state);
  });

  test("a request that was already running does not lift Retry-After", () => {
    const router = serving(on("a"));
    const earlier = router.route(router.resolve("m").model, 1);
    const channel = earlier.next();
    send(router, { a: limited(30) });
    earlier.succeeded(channel);
    expect(router.health()[0].state).toBe("waiting");
  });

  test("a fallback comes last, even on a limited credential, unless it is ruled out", () => {
    const router = serving(on("a", "b"), { fallbacks: ["spare"] });
    const errors = { a: limited(30), b: outage };
    expect(send(router, errors)).toMatchObject({ tried: ["a", "b", "a"], channel: { model: { id: "spare" } } });
    expect(send(router, errors, { accepts: ({ model }) => model.id === "m" }).error.status).toBe(503);
    expect(send(router).channel.id).toBe("b/0/m");
  });
});

describe("when every channel has failed", () => {
  const rejected = failure(502, "provider_credential_rejected");
  const quota = failure(429, "insufficient_quota");

  test.each([
    ["rate limits", limited(7), limited(30), [429, "rate_limit_exceeded", true, 7]],
    ["a rate limit and an empty quota", limited(7), quota, [429, "rate_limit_exceeded", true, 7]],
    ["empty quotas", quota, quota, [429, "insufficient_quota", false, undefined]],
    ["unpaid bills", failure(402, "billing"), failure(402, "billing"), [503, "all_channels_failed", false, undefined]],
    ["rejected credentials", rejected, rejected, [503, "all_channels_failed", false, undefined]],
    ["a rate limit and a rejection", limited(7), rejected, [503, "all_channels_failed", true, 7]],
    ["a rate limit and an outage", limited(7), outage, [503, "all_channels_failed", true, undefined]],
  ])("with %s, the client hears the truth", (_, a, b, expected) => {
    const { error } = send(serving(on("a", "b")), { a, b });
    expect([error.status, error.code, error.retryable, error.details.retryAfter]).toEqual(expected);
  });

  test("the last message is passed on, and overload is flagged", () => {
    const { error } = send(serving(on("a", "b")), { a: outage, b: failure(529, "overloaded") });
    expect(error.message).toContain("It said overloaded.");
    expect(error.details.hints).toEqual({ overloaded: true });
  });
});
