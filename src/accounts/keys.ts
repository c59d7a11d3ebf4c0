import { hash, randomBytes } from "node:crypto";
import { sql, type Transaction } from "kysely";
import { databaseUnavailable, GatewayError } from "../conversation/errors.ts";
import type { KeyRow } from "../store/areas/accounts.ts";
import { coalesced } from "../store/coalesced.ts";
import type { Database } from "../store/database.ts";
import type { Tables } from "../store/schema.ts";
import { ADMIN_KEY_ID, type Key, keyOfRow, type Limits, statusOf } from "./key.ts";
import { expiredKey, invalidKey, unknownKeyId } from "./refusals.ts";

/** A key with its secret, which is known only now. */
export interface IssuedKey {
  key: Key;
  secret: string;
}

export const SECRET_PREFIX = "sk-dm-";
const SHOWN_LENGTH = SECRET_PREFIX.length + 4;

/** Every key, in memory and kept up with the database. */
export class Keys {
  readonly #database: Database;
  readonly #byId = new Map<string, Key>();
  readonly #byHash = new Map<string, Key>();
  #revision = 0;
  #configuredAdminHash?: string;

  private constructor(database: Database) {
    this.#database = database;
  }

  static async load(database: Database): Promise<Keys> {
    const keys = new Keys(database);
    await keys.refresh();
    return keys;
  }

  /** Takes in what any process has changed. */
  readonly refresh = coalesced(async () => {
    const changes = this.#database.query.selectFrom("keys").selectAll().where("revision", ">", this.#revision);
    for (const row of await changes.orderBy("revision").execute()) {
      this.#remember(keyOfRow(row));
      this.#revision = row.revision;
    }
  });

  authenticate(secret: string): Key | Promise<Key> {
    const digest = hashOf(secret);
    const key = this.#byHash.get(digest);
    if (key) return usable(key);
    // Another process may have made the key a moment ago.
    return this.refresh().then(
      () => usable(this.#byHash.get(digest)),
      (error) => Promise.reject(databaseUnavailable(error)),
    );
  }

  recheck(key: Key): Key {
    return usable(key.hash === null ? undefined : this.#byHash.get(key.hash));
  }

  find(id: string): Key | undefined {
    return this.#byId.get(id);
  }

  async get(id: string): Promise<Key> {
    await this.refresh();
    const key = this.find(id);
    if (!key) throw unknownKeyId(id);
    return key;
  }

  /** Newest first, without the admin key. */
  async list(): Promise<Key[]> {
    await this.refresh();
    const keys = [...this.#byId.values()].filter(({ admin }) => !admin);
    return keys.sort((a, b) => b.createdAt - a.createdAt || (a.id < b.id ? -1 : 1));
  }

  async create(name: string, limits: Limits = {}): Promise<IssuedKey> {
    const id = `key_${randomBytes(10).toString("hex")}`;
    const { secret, stored } = newSecret();
    return { key: await this.#write(id, () => ({ name, limits: JSON.stringify(limits), ...stored })), secret };
  }

  /** A limit that is present but undefined is lifted. */
  change(id: string, name: string | undefined, limits: Limits): Promise<Key> {
    return this.#edit(id, (row) => ({
      name: name ?? row.name,
      limits: JSON.stringify({ ...JSON.parse(row.limits), ...limits }),
    }));
  }

  async revoke(id: string): Promise<Key> {
    const key = await this.get(id);
    return key.revokedAt === undefined ? this.#edit(id, () => ({ revoked_at: Date.now() })) : key;
  }

  /** Replaces the secret. The id stays, and with it the spend and all that the key has stored. */
  async rotate(id: string): Promise<IssuedKey> {
    const { secret, stored } = newSecret();
    return { key: await this.#edit(id, () => stored), secret };
  }

  /** Makes the configured secret the only admin key. With none configured or stored, makes one and returns it. */
  async useAdminKey(configured: string | undefined): Promise<string | undefined> {
    this.#configuredAdminHash = configured === undefined ? undefined : hashOf(configured);
    const made = configured === undefined ? newSecret() : undefined;
    // Writing even an unchanged row makes the next refresh read it again.
    const key = await this.#write(ADMIN_KEY_ID, (row) => (row?.hash ? {} : { name: "admin", ...made?.stored }));
    return made && key.hash === made.stored.hash ? made.secret : undefined;
  }

  async resetAdminKey(): Promise<string> {
    const { secret, stored } = newSecret();
    await this.#write(ADMIN_KEY_ID, () => ({ name: "admin", ...stored }));
    return secret;
  }

  #edit(id: string, changes: (row: KeyRow) => Partial<KeyRow>): Promise<Key> {
    return this.#write(id, (row) => {
      if (!row) throw unknownKeyId(id);
      if (id === ADMIN_KEY_ID) {
        throw conflict("The admin key has no limits. Replace it in the settings, or with `dragoman keys reset-admin`.");
      }
      if (row.revoked_at !== null) throw conflict("This key is revoked for good. Create a new one.");
      return changes(row);
    });
  }

  async #write(id: string, changes: (row: KeyRow | undefined) => Partial<KeyRow>): Promise<Key> {
    await this.#database.query.transaction().execute(async (transaction) => {
      const revision = await nextRevision(transaction);
      const old = await transaction.selectFrom("keys").selectAll().where("id", "=", id).executeTakeFirst();
      const blank = { id, name: "", hash: null, prefix: "", limits: "{}", created_at: Date.now(), revoked_at: null };
      const row = { ...(old ?? blank), ...changes(old), revision };
      await transaction
        .insertInto("keys")
        .values(row)
        .onConflict((existing) => existing.column("id").doUpdateSet(row))
        .execute();
    });
    return this.get(id);
  }

  #remember(stored: Key): void {
    const configured = stored.admin && this.#configuredAdminHash;
    const key = configured ? { ...stored, hash: configured, prefix: "" } : stored;
    const oldHash = this.#byId.get(key.id)?.hash;
    if (oldHash) this.#byHash.delete(oldHash);
    if (key.hash) this.#byHash.set(key.hash, key);
    this.#byId.set(key.id, key);
  }
}

/** The counter's row stays locked until the transaction ends, so revisions appear in order. */
async function nextRevision(transaction: Transaction<Tables>): Promise<number> {
  const { value } = await transaction
    .insertInto("marks")
    .values({ name: "keys", value: 1 })
    .onConflict((existing) => existing.column("name").doUpdateSet({ value: sql`marks.value + 1` }))
    .returning("value")
    .executeTakeFirstOrThrow();
  return value;
}

function usable(key: Key | undefined): Key {
  if (!key) throw invalidKey("This API key is not known to the gateway.");
  const status = statusOf(key);
  if (status === "active") return key;
  throw status === "expired" ? expiredKey() : invalidKey("This API key has been revoked.");
}

function newSecret() {
  const secret = SECRET_PREFIX + randomBytes(24).toString("hex");
  return { secret, stored: { hash: hashOf(secret), prefix: secret.slice(0, SHOWN_LENGTH) } };
}

// Stored secrets are 192 random bits, so a slow hash would add nothing.
function hashOf(secret: string): string {
  return hash("sha256", secret, "base64");
}

function conflict(message: string): GatewayError {
  return new GatewayError(409, "key_not_changeable", message);
}
