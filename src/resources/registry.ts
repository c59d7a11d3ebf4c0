// Which key owns each provider-side resource, and which provider account holds it.
import { orUnavailable } from "../accounts/admission.ts";
import type { Key } from "../accounts/key.ts";
import { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { Gateway } from "../exchange/gateway.ts";
import type { ResourceKind, ResourceRow } from "../store/areas/resources.ts";
import type { Database } from "../store/database.ts";
import type { Write } from "../store/writes.ts";

const NEVER = Number.MAX_SAFE_INTEGER;
/** How long a row outlives its resource. */
const PLACE_KEPT_MS = 3_600_000;

export interface NewResource {
  id: string;
  account: string;
  kind: ResourceKind;
  expiresAt?: number;
  description: JsonObject;
}

interface Listing {
  kind: ResourceKind;
  limit: number;
  oldestFirst: boolean;
  /** The list starts after this place. */
  after?: Pick<ResourceRow, "created_at" | "id">;
  accepts(row: ResourceRow): boolean;
}

export function registryOf({ accounts }: Gateway): Registry {
  return new Registry(accounts.database);
}

/** The same answer for an id that does not exist and for one of another key's. */
export function unknownResource(id: string, param?: string): GatewayError {
  const message = `This key has no ${JSON.stringify(id.slice(0, 200))}. It may have expired or been deleted. A file or cache is reached only with the key that made it through this gateway.`;
  return new GatewayError(404, "not_found", message, { param });
}

class Registry {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Every key's resources with these ids, newest first. */
  withIds(ids: string[]): Promise<ResourceRow[]> {
    return orUnavailable(this.#live().where("id", "in", ids).orderBy("created_at", "desc").execute());
  }

  async find(key: Key, kind: ResourceKind, id: string): Promise<ResourceRow | undefined> {
    return (await this.withIds([id])).find((row) => row.key_id === key.id && row.kind === kind);
  }

  /** Also of what has lately gone, since a client that deletes as it pages asks for what follows a deleted file. */
  placeOf(key: Key, id: string): Promise<Listing["after"]> {
    const places = this.#database.query.selectFrom("resources").select(["created_at", "id"]);
    return orUnavailable(places.where("id", "=", id).where("key_id", "=", key.id).executeTakeFirst());
  }

  async list(key: Key, { kind, limit, oldestFirst, after, accepts }: Listing): Promise<ResourceRow[]> {
    const order = oldestFirst ? "asc" : "desc";
    const own = this.#live().where("key_id", "=", key.id).where("kind", "=", kind);
    const ordered = own.orderBy("created_at", order).orderBy("id", order);
    const batchSize = Math.max(limit, 100);
    const rows: ResourceRow[] = [];
    for (let last = after, isDone = false; !isDone && rows.length < limit; ) {
      const from = last;
      const rest = from
        ? ordered.where(({ eb, refTuple, tuple }) =>
            eb(refTuple("created_at", "id"), oldestFirst ? ">" : "<", tuple(from.created_at, from.id)),
          )
        : ordered;
      const batch = await orUnavailable(rest.limit(batchSize).execute());
      rows.push(...batch.filter(accepts));
      last = batch.at(-1);
      isDone = batch.length < batchSize;
    }
    return rows.slice(0, limit);
  }

  /** For what the key has just created. Gemini lets a client choose a name, so an earlier owner's claim goes. */
  record(key: Key, resource: NewResource): Write[] {
    const { id, account } = resource;
    const earlier = this.#database.query.deleteFrom("resources").where("id", "=", id).where("account", "=", account);
    return [earlier.compile(), ...this.claim(key, resource)];
  }

  /** For what a reply mentions. Whoever owns it already keeps it. Each claim also clears out what has expired. */
  claim(key: Key, { id, account, kind, expiresAt = NEVER, description }: NewResource): Write[] {
    const { query } = this.#database;
    const now = Date.now();
    const facts = { created_at: now, expires_at: expiresAt, description: JSON.stringify(description) };
    return [
      query
        .deleteFrom("resources")
        .where("expires_at", "<", now - PLACE_KEPT_MS)
        .compile(),
      query
        .insertInto("resources")
        .values({ id, account, kind, key_id: key.id, ...facts })
        .onConflict((conflict) => conflict.doNothing())
        .compile(),
    ];
  }

  update({ id, account, expiresAt = NEVER, description }: Omit<NewResource, "kind">): Write {
    const changes = { expires_at: expiresAt, description: JSON.stringify(description) };
    const table = this.#database.query.updateTable("resources");
    return table.set(changes).where("id", "=", id).where("account", "=", account).compile();
  }

  forget({ id, account }: { id: string; account: string }): Write {
    return this.update({ id, account, expiresAt: Date.now(), description: {} });
  }

  commit(writes: Write[]): Promise<void> {
    return orUnavailable(this.#database.commit(writes));
  }

  #live() {
    return this.#database.query.selectFrom("resources").selectAll().where("expires_at", ">", Date.now());
  }
}
