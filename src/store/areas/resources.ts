import type { ColumnDefinitionBuilder } from "kysely";
import type { Migration } from "../migration.ts";

export type ResourceKind =
  "openai_file" | "anthropic_file" | "gemini_file" | "gemini_cache" | "gemini_upload" | "container";

/** Something that a provider keeps for one key. */
export interface ResourceRow {
  /** The provider's own id. An upload has one of the gateway's. */
  id: string;
  /** `provider/credential`, as a channel names it. */
  account: string;
  key_id: string;
  kind: ResourceKind;
  created_at: number;
  expires_at: number;
  /** JSON: the provider's last description of it, and never its content. */
  description: string;
}

export interface ResourceTables {
  resources: ResourceRow;
}

const required = (column: ColumnDefinitionBuilder) => column.notNull();

export const resourceMigrations: Migration[] = [
  {
    name: "resources-1",
    async up({ schema }) {
      await schema
        .createTable("resources")
        .addColumn("id", "text", required)
        .addColumn("account", "text", required)
        .addColumn("key_id", "text", required)
        .addColumn("kind", "text", required)
        .addColumn("created_at", "bigint", required)
        .addColumn("expires_at", "bigint", required)
        .addColumn("description", "text", required)
        .addPrimaryKeyConstraint("resources_key", ["id", "account"])
        .execute();
      const byOwner = ["key_id", "kind", "created_at", "id"];
      await schema.createIndex("resources_by_owner").on("resources").columns(byOwner).execute();
      await schema.createIndex("resources_by_expiry").on("resources").column("expires_at").execute();
    },
  },
];
