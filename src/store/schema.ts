// Each area of the product keeps its tables' types and its migrations in one file in areas/, and is listed here.
import { type AccountTables, accountMigrations } from "./areas/accounts.ts";
import { type GatewayTables, gatewayMigrations } from "./areas/gateways.ts";
import type { Migration } from "./migration.ts";

export type Tables = GatewayTables & AccountTables;

export const MIGRATIONS: readonly Migration[] = [...gatewayMigrations, ...accountMigrations];
