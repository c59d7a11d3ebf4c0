// Keys as the admin API and the command line read and show them.
import * as z from "zod";
import { type Key, type Limits, statusOf } from "../../accounts/key.ts";
import type { IssuedKey } from "../../accounts/keys.ts";
import { PERIODS, periodEnd, periodStart } from "../../accounts/periods.ts";
import { spentSince } from "../../accounts/spend.ts";
import { formatUsd, parseUsd } from "../../catalog/pricing.ts";
import type { Database } from "../../store/database.ts";
import { exactUsd, isoTime, time, timeInput, usd } from "./values.ts";

const BUDGET_EXPECTED = "must be an amount of USD from 0 to 1000000, such as 12.50";

const budget = z
  .union(
    [z.number().min(0, BUDGET_EXPECTED), z.string().regex(/^\d{1,7}(\.\d{1,12})?$/, BUDGET_EXPECTED)],
    BUDGET_EXPECTED,
  )
  .refine((amount) => Number(amount) <= 1_000_000, BUDGET_EXPECTED)
  .transform((amount) => formatUsd(parseUsd(amount)));
const patterns = z
  .array(z.string().regex(/^(?!$)[^*]{0,500}\*?$/, "must be a name, or a start followed by *"))
  .max(1000);
const perMinute = z.int().min(1).max(1e12);

export const newKey = z.strictObject({
  name: z.string().regex(/^\P{Cc}{1,200}$/u, "must be one line of 1 to 200 characters"),
  budget_usd: budget.nullish(),
  budget_period: z.enum(PERIODS).nullish().describe("In UTC. A week starts on Monday. The default is `total`."),
  models: patterns.min(1, "must name a model, or be null to allow all").nullish(),
  grants: patterns.nullish().describe("Vector store ids, container ids and gs:// prefixes that the key may use."),
  rpm: perMinute.nullish().describe("Requests a minute."),
  tpm: perMinute.nullish().describe("Tokens a minute, in and out."),
  expires_at: timeInput.nullish(),
});

export const keyChanges = newKey.partial().describe("What is left out stays as it is, and null lifts a limit.");

/** A limit given as null is present and undefined, which lifts it. */
export function limitsOf(input: z.output<typeof keyChanges>): Limits {
  const limits = {
    budgetUsd: input.budget_usd,
    budgetPeriod: input.budget_period,
    models: input.models,
    grants: input.grants,
    rpm: input.rpm,
    tpm: input.tpm,
    expiresAt: input.expires_at,
  } satisfies Record<keyof Limits, unknown>;
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, value ?? undefined]));
}

export const keyRecord = z.object({
  id: z.string(),
  name: z.string(),
  key_prefix: z.string(),
  status: z.enum(["active", "expired", "revoked"]),
  spent_usd: z.number().describe("The cost of every request that the key has ever had answered."),
  spent_usd_exact: exactUsd,
  budget_usd: z.number().nullable(),
  budget_period: z.enum(PERIODS),
  period_spent_usd: z.number().describe("The spend that counts against the budget now."),
  budget_resets_at: time.nullable(),
  models: z.array(z.string()).readonly().nullable(),
  grants: z.array(z.string()).readonly(),
  rpm: z.int().nullable(),
  tpm: z.int().nullable(),
  expires_at: time.nullable(),
  created_at: time,
  revoked_at: time.nullable(),
});

export const issuedKeyRecord = keyRecord.extend({
  key: z.string().describe("The secret. It is shown only this once."),
});

export type KeyRecord = z.output<typeof keyRecord>;
export type IssuedKeyRecord = z.output<typeof issuedKeyRecord>;

// Few enough for one statement's parameters.
const KEYS_PER_QUERY = 1000;

export async function keyRecords(database: Database, keys: Key[]): Promise<KeyRecord[]> {
  const records: KeyRecord[] = [];
  for (let first = 0; first < keys.length; first += KEYS_PER_QUERY) {
    const some = keys.slice(first, first + KEYS_PER_QUERY);
    records.push(...some.map(await describerOf(database.reader, some)));
  }
  return records;
}

export async function keyRecordOf(database: Database, key: Key): Promise<KeyRecord> {
  return (await describerOf(database.query, [key]))(key);
}

export async function issuedKeyRecordOf(database: Database, { key, secret }: IssuedKey): Promise<IssuedKeyRecord> {
  return { ...(await keyRecordOf(database, key)), key: secret };
}

/** Reads the keys' spend, in total and in their periods, and returns what describes any one of them. */
async function describerOf(db: Database["query"], keys: Key[]): Promise<(key: Key) => KeyRecord> {
  const now = Date.now();
  const [total, ...inPeriods] = await Promise.all(
    PERIODS.map((period) => {
      const ids = keys.filter(({ limits }) => period === "total" || limits.budgetPeriod === period).map(({ id }) => id);
      return spentSince(db, ids, periodStart(period, now));
    }),
  );
  const inPeriod = new Map(inPeriods.flatMap((spend) => [...spend]));
  return (key) => {
    const { budgetPeriod = "total", models, grants = [], rpm, tpm, expiresAt } = key.limits;
    const spent = total?.get(key.id) ?? 0n;
    return {
      id: key.id,
      name: key.name,
      key_prefix: key.prefix,
      status: statusOf(key),
      spent_usd: usd(spent),
      spent_usd_exact: formatUsd(spent),
      budget_usd: key.budget === undefined ? null : usd(key.budget),
      budget_period: budgetPeriod,
      period_spent_usd: usd(budgetPeriod === "total" ? spent : (inPeriod.get(key.id) ?? 0n)),
      budget_resets_at: isoTime(periodEnd(budgetPeriod, now)),
      models: models ?? null,
      grants,
      rpm: rpm ?? null,
      tpm: tpm ?? null,
      expires_at: isoTime(expiresAt),
      created_at: new Date(key.createdAt).toISOString(),
      revoked_at: isoTime(key.revokedAt),
    };
  };
}
