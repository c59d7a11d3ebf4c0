import type { Migration } from "../migration.ts";

export interface CaptureTables {
  /** A request's bodies as JSON text, under the id of its ledger row. Null where there was none, or it was too large. */
  captures: { id: string; at: number; size: number; shortened: number; received: string | null; sent: string | null };
}

export const captureMigrations: Migration[] = [
  {
    name: "captures-1",
    async up({ schema }) {
      await schema
        .createTable("captures")
        .addColumn("id", "text", (column) => column.primaryKey())
        .addColumn("at", "bigint", (column) => column.notNull())
        .addColumn("size", "bigint", (column) => column.notNull())
        .addColumn("shortened", "bigint", (column) => column.notNull())
        .addColumn("received", "text")
        .addColumn("sent", "text")
        .execute();
      await schema.createIndex("captures_by_time").on("captures").columns(["at", "size"]).execute();
    },
  },
];
