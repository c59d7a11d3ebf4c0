import { parseUsd } from "../catalog/pricing.ts";
import type { KeyRow } from "../store/areas/accounts.ts";
import type { Period } from "./periods.ts";

export const ADMIN_KEY_ID = "admin";

/** What a key may do. An absent limit is no limit, and absent grants are none. */
export interface Limits {
  /** An exact decimal. */
  budgetUsd?: string;
  budgetPeriod?: Period;
  models?: readonly string[];
  /** What the key may reach in the operator's provider accounts: ids, and `gs://` prefixes. */
  grants?: readonly string[];
  rpm?: number;
  tpm?: number;
  expiresAt?: number;
}

/** A key as it was at one moment. `Accounts.recheck` gives the present one. */
export interface Key {
  readonly id: string;
  readonly name: string;
  readonly admin: boolean;
  readonly hash: string | null;
  readonly prefix: string;
  readonly createdAt: number;
  readonly revokedAt?: number;
  readonly limits: Readonly<Limits>;
  /** The budget in picodollars. */
  readonly budget?: bigint;
}

export function keyOfRow(row: KeyRow): Key {
  const limits: Limits = JSON.parse(row.limits);
  return {
    id: row.id,
    name: row.name,
    admin: row.id === ADMIN_KEY_ID,
    hash: row.hash,
    prefix: row.prefix,
    createdAt: row.created_at,
    revokedAt: row.revoked_at ?? undefined,
    limits,
    budget: limits.budgetUsd === undefined ? undefined : parseUsd(limits.budgetUsd),
  };
}

export function statusOf({ revokedAt, limits }: Key): "active" | "revoked" | "expired" {
  if (revokedAt !== undefined) return "revoked";
  return limits.expiresAt !== undefined && limits.expiresAt <= Date.now() ? "expired" : "active";
}

export function mayUse({ limits }: Key, modelId: string): boolean {
  return limits.models?.some((pattern) => matches(pattern, modelId)) ?? true;
}

/** Whether the key may name this vector store, container or object of the operator's. */
export function isGranted({ admin, limits }: Key, resource: string): boolean {
  return admin || (limits.grants?.some((grant) => matches(grant, resource) || isUnder(grant, resource)) ?? false);
}

function matches(pattern: string, name: string): boolean {
  return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : pattern === name;
}

/** A prefix ends at a slash, so that `gs://team` does not open `gs://team-secrets`. */
function isUnder(grant: string, resource: string): boolean {
  return grant.startsWith("gs://") && resource.startsWith(grant.endsWith("/") ? grant : `${grant}/`);
}
