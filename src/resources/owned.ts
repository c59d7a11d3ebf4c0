// Reading, listing and deleting a key's own files and caches. An id that is not the key's never reaches a provider.
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import { admitFree } from "../exchange/admit.ts";
import type { ResourceRequest, ResourceResponse } from "../providers/provider.ts";
import type { ResourceRow } from "../store/areas/resources.ts";
import { type Collection, readDescription } from "./collections.ts";
import { askHolder, holderAt } from "./holders.ts";
import { registryOf, unknownResource } from "./registry.ts";
import { type Answer, type Caller, readReply } from "./side-call.ts";

type OwnRequest = Pick<ResourceRequest, "method" | "body"> & { suffix?: string };

export interface ListQuery {
  limit: number;
  cursor: string | undefined;
  oldestFirst: boolean;
  purpose: string | undefined;
  ids: string[];
}

/** One resource of the caller's. */
export class Owned {
  readonly #caller: Caller;
  readonly #collection: Collection;
  readonly #row: ResourceRow;

  private constructor(caller: Caller, collection: Collection, row: ResourceRow) {
    this.#caller = caller;
    this.#collection = collection;
    this.#row = row;
  }

  /** `name` is the last segment of the resource's path. */
  static async find(caller: Caller, collection: Collection, name: string): Promise<Owned> {
    const { gateway, key } = caller;
    await admitFree(gateway, key);
    const id = collection.idPrefix + name;
    const row = await registryOf(gateway).find(key, collection.kind, id);
    if (!row) throw unknownResource(id);
    return new Owned(caller, collection, row);
  }

  /** Asks the provider, and keeps its answer for lists. */
  async describe(request: OwnRequest = { method: "GET" }): Promise<Answer> {
    const { json } = await readReply(await this.#ask(request));
    // A cache goes on naming its model as this gateway does.
    const { model = json.model }: JsonObject = JSON.parse(this.#row.description);
    const resource = readDescription(this.#collection, this.#row.account, { ...json, model });
    const registry = registryOf(this.#caller.gateway);
    await registry.commit([registry.update({ ...resource, id: this.#row.id })]);
    return { body: stringifyJson(resource.description) };
  }

  content(): Promise<ResourceResponse> {
    return this.#ask({ method: "GET", suffix: "/content" });
  }

  /** What the provider has lost already leaves the key's lists too. */
  async delete(): Promise<Answer> {
    const registry = registryOf(this.#caller.gateway);
    const forget = () => registry.commit([registry.forget(this.#row)]);
    const response = await this.#ask({ method: "DELETE" }).catch(async (error: unknown) => {
      if (error instanceof GatewayError && isGone(error)) await forget();
      throw error;
    });
    await forget();
    return { body: stringifyJson((await readReply(response)).json) };
  }

  async #ask({ suffix = "", ...request }: OwnRequest): Promise<ResourceResponse> {
    const { format, root, idPrefix } = this.#collection;
    const path = `${root}/${idPrefix}${encodeURIComponent(this.#row.id.slice(idPrefix.length))}${suffix}`;
    return askHolder(this.#caller, holderAt(this.#caller.gateway, this.#row), { ...request, format, path });
  }
}

/** Gemini answers 403 for what does not exist. */
function isGone({ status, code }: GatewayError): boolean {
  return status === 404 || (status === 403 && code !== "provider_credential_rejected");
}

/** Answers from the gateway's own records, since the provider's list holds every key's resources. */
export async function listOwned({ gateway, key }: Caller, collection: Collection, query: ListQuery): Promise<Answer> {
  await admitFree(gateway, key);
  const { kind } = collection;
  const { limit, cursor, oldestFirst, purpose, ids } = query;
  const registry = registryOf(gateway);
  const after = cursor ? await registry.placeOf(key, cursor) : undefined;
  if (cursor && !after)
    throw invalidRequest(collection.paging.cursor, "names no place in this list. Start again from the first page.");
  const accepts = ({ id, description }: ResourceRow) =>
    (ids.length === 0 || ids.includes(id)) && (!purpose || JSON.parse(description).purpose === purpose);
  const rows = await registry.list(key, { kind, limit: limit + 1, oldestFirst, after, accepts });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const items = rows.slice(0, limit).map(({ description }) => JSON.parse(description));
  return { body: JSON.stringify(collection.writePage({ items, next: last?.id })) };
}
