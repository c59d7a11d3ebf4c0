// Each area of the product keeps its tables' types and its migrations in one file in areas/, and is listed here.
import { type AccountTables, accountMigrations } from "./areas/accounts.ts";
import { type CaptureTables, captureMigrations } from "./areas/captures.ts";
import { type GatewayTables, gatewayMigrations } from "./areas/gateways.ts";
import { type ResourceTables, resourceMigrations } from "./areas/resources.ts";
import { type ResponseTables, responseMigrations } from "./areas/responses.ts";
import type { Migration } from "./migration.ts";

export type Tables = GatewayTables & AccountTables & ResponseTables & ResourceTables & CaptureTables;

export const MIGRATIONS: readonly Migration[] = [
  ...gatewayMigrations,
  ...accountMigrations,
  ...responseMigrations,
  ...resourceMigrations,
  ...captureMigrations,
];
