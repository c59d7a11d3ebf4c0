import { formatUsd } from "../catalog/pricing.ts";
import { GatewayError } from "../conversation/errors.ts";
import type { Key } from "./key.ts";
import { periodEnd } from "./periods.ts";

export function invalidKey(problem: string): GatewayError {
  return new GatewayError(401, "invalid_api_key", `${problem} Ask the gateway's operator for a valid one.`);
}

export function expiredKey(): GatewayError {
  return new GatewayError(401, "expired_api_key", "This API key has expired. Ask the gateway's operator to extend it.");
}

export function unknownKeyId(id: string): GatewayError {
  return new GatewayError(404, "key_not_found", `No key has the id "${id.slice(0, 64)}". List the keys to find it.`);
}

export function rateLimited(limit: number, unit: "requests" | "tokens", waitMs: number): GatewayError {
  const retryAfter = Math.max(1, Math.ceil(waitMs / 1000));
  const message = `This key is limited to ${limit} ${unit} a minute. Try again in ${retryAfter} s.`;
  return new GatewayError(429, "rate_limit_exceeded", message, { retryAfter });
}

export function largerThanRateLimit(limit: number, tokens: number): GatewayError {
  const message =
    `This request has about ${tokens} input tokens, and this key is limited to ${limit} tokens a minute. ` +
    "Send less, or have the limit raised.";
  return new GatewayError(429, "rate_limit_exceeded", message, { retryable: false, retryAfter: 60 });
}

export function budgetSpent({ limits }: Key, left: bigint, needed: bigint): GatewayError {
  const [balance, cost] = [formatUsd(left > 0n ? left : 0n), formatUsd(needed)];
  const reset = periodEnd(limits.budgetPeriod ?? "total", Date.now());
  const remedy = reset === undefined ? "" : `, or wait until it resets at ${new Date(reset).toISOString()}`;
  const message =
    `This key has $${balance} left of its $${limits.budgetUsd} budget, and this request needs $${cost}. ` +
    `Have the budget raised${remedy}.`;
  return new GatewayError(402, "quota_exceeded", message, {
    hints: { balance_usd: Number(balance), estimated_cost_usd: Number(cost) },
  });
}

export function budgetReserved(): GatewayError {
  const message =
    "What is left of this key's budget is reserved by its other running requests. " +
    "Try again when they finish, or ask for fewer output tokens.";
  return new GatewayError(429, "budget_reserved", message, { retryAfter: 5 });
}

export function unpricedModel(): GatewayError {
  const message =
    "This model has no price, so a key with a budget cannot use it. " +
    "The operator can give it `pricing` in the settings, with zeros if it is free.";
  return new GatewayError(403, "model_not_priced", message, { param: "model" });
}

export function cancelled(): GatewayError {
  return new GatewayError(499, "cancelled", "The request was cancelled while it waited for budget.");
}
