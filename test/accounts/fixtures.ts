import { Accounts } from "../../src/accounts/accounts.ts";
import { newRequestId } from "../../src/accounts/ledger-entry.ts";
import { spentSince } from "../../src/accounts/spend.ts";
import { formatUsd, priceUsage } from "../../src/catalog/pricing.ts";
import { noUsage } from "../../src/conversation/usage.ts";
import { closedOnce, open } from "../store/places.ts";

/** A dollar for each million tokens, in or out. */
export const FLAT = { input: 1, output: 1 };

/** Starts the accounts of one gateway. Their background failures collect in `errors`. */
export async function start(location, options = {}) {
  const errors = [];
  const accounts = await Accounts.open(await open(location), { onError: (error) => errors.push(error), ...options });
  return Object.assign(closedOnce(accounts), { errors });
}

export async function stop(accounts) {
  await accounts.close();
  await accounts.database.close();
}

export function entry(tokens = {}, overrides = {}, pricing = FLAT) {
  const usage = { ...noUsage(), ...tokens };
  return {
    id: newRequestId(),
    at: Date.now(),
    kind: "generate",
    modelAsked: "small",
    model: "small",
    provider: "gpt",
    clientFormat: "chat",
    streamed: false,
    status: 200,
    usage,
    ...priceUsage(pricing, usage),
    durationMs: 10,
    attempts: [],
    adjustments: [],
    ...overrides,
  };
}

export async function charge(accounts, key, ...entryArguments) {
  const made = entry(...entryArguments);
  await (await accounts.admit(key, 0)).settle(made);
  return made;
}

/** Admits a request and reserves for it, releasing it if that fails. */
export async function reserve(accounts, key, reservation) {
  const admission = await accounts.admit(key, 0);
  try {
    const { outputTokens } = await admission.reserve({ pricing: FLAT, inputTokens: 0, ...reservation });
    return { admission, outputTokens };
  } catch (error) {
    admission.release();
    throw error;
  }
}

export async function spent(accounts, key, since = 0) {
  return formatUsd((await spentSince(accounts.database.query, [key.id], since)).get(key.id) ?? 0n);
}

/** The error of a call that may throw or reject. */
export async function refusal(call) {
  try {
    await call();
  } catch (error) {
    return error;
  }
  throw new Error("The call was not refused.");
}

/** Sends 200 requests of 0.001 each, at once and through all the gateways, at a budget with 0.02 left. */
export async function raceForBudget(gateways) {
  const { key } = await gateways[0].keys.create("racer", { budgetUsd: "1" });
  await charge(gateways[0], key, { input: 980_000 });
  const outcomes = await Promise.allSettled(
    Array.from({ length: 200 }, async (_, index) => {
      const { admission } = await reserve(gateways[index % gateways.length], key, {
        inputTokens: 800,
        outputTokens: 200,
      });
      await new Promise((resolve) => setTimeout(resolve, index % 7));
      await admission.settle(entry({ input: 800, output: 200 }));
    }),
  );
  const statuses = outcomes.map(({ reason }) => reason?.status ?? 200);
  const counted = (wanted) => statuses.filter((status) => status === wanted).length;
  return { answered: counted(200), refused: counted(402), spent: await spent(gateways[0], key) };
}
