import type { Migration } from "../migration.ts";

export interface GatewayTables {
  /** Every server that has used the database lately. `seen_at` is zero once it has stopped. */
  gateways: { id: string; started_at: number; seen_at: number };
}

export const gatewayMigrations: Migration[] = [
  {
    name: "gateways-1",
    up: ({ schema }) =>
      schema
        .createTable("gateways")
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("started_at", "bigint", (column) => column.notNull())
        .addColumn("seen_at", "bigint", (column) => column.notNull())
        .execute(),
  },
];
