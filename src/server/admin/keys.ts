import * as z from "zod";
import { statusOf } from "../../accounts/key.ts";
import { invalidRequest } from "../../conversation/errors.ts";
import {
  issuedKeyRecord,
  issuedKeyRecordOf,
  keyChanges,
  keyRecord,
  keyRecordOf,
  keyRecords,
  limitsOf,
  newKey,
} from "./key-records.ts";
import { adminRoute } from "./route.ts";
import { pageOf, pageSize } from "./values.ts";

const keyPage = pageOf(keyRecord).extend({ total: z.int().describe("How many keys match, on all pages.") });

export type KeyPage = z.output<typeof keyPage>;

export const keyRoutes = [
  adminRoute(
    {
      method: "POST",
      path: "/admin/keys",
      name: "createKey",
      summary: "Create a key",
      body: newKey,
      reply: issuedKeyRecord,
    },
    async ({ accounts }, { body }) =>
      issuedKeyRecordOf(accounts.database, await accounts.keys.create(body.name, limitsOf(body))),
  ),
  adminRoute(
    {
      method: "GET",
      path: "/admin/keys",
      name: "listKeys",
      summary: "List keys, the newest first",
      query: z.strictObject({
        search: z.string().toLowerCase().default("").describe("Part of a name, id or prefix."),
        status: keyRecord.shape.status.optional(),
        limit: pageSize(1000, 100),
        cursor: z.string().optional(),
      }),
      reply: keyPage,
    },
    async ({ accounts }, { query: { search, status, limit, cursor } }) => {
      const all = await accounts.keys.list();
      const start = all.findIndex(({ id }) => id === cursor) + 1;
      if (cursor !== undefined && start === 0) throw invalidRequest("cursor", "must be a page's next_cursor");
      const matching = (keys: typeof all) =>
        keys.filter(
          (key) =>
            (!status || statusOf(key) === status) &&
            `${key.name} ${key.id} ${key.prefix}`.toLowerCase().includes(search),
        );
      const rest = matching(all.slice(start));
      return {
        data: await keyRecords(accounts.database, rest.slice(0, limit)),
        next_cursor: (rest.length > limit && rest[limit - 1]?.id) || null,
        total: matching(all).length,
      };
    },
  ),
  adminRoute(
    { method: "GET", path: "/admin/keys/{id}", name: "getKey", summary: "Get a key and its spend", reply: keyRecord },
    async ({ accounts }, { id }) => keyRecordOf(accounts.database, await accounts.keys.get(id)),
  ),
  adminRoute(
    {
      method: "PATCH",
      path: "/admin/keys/{id}",
      name: "changeKey",
      summary: "Change a key's name or limits",
      body: keyChanges,
      reply: keyRecord,
    },
    async ({ accounts }, { id, body }) =>
      keyRecordOf(accounts.database, await accounts.keys.change(id, body.name, limitsOf(body))),
  ),
  adminRoute(
    {
      method: "DELETE",
      path: "/admin/keys/{id}",
      name: "revokeKey",
      summary: "Revoke a key for good",
      reply: keyRecord,
    },
    async ({ accounts }, { id }) => keyRecordOf(accounts.database, await accounts.keys.revoke(id)),
  ),
  adminRoute(
    {
      method: "POST",
      path: "/admin/keys/{id}/rotate",
      name: "rotateKey",
      summary: "Replace a key's secret, keeping its id, spend and stored state",
      reply: issuedKeyRecord,
    },
    async ({ accounts }, { id }) => issuedKeyRecordOf(accounts.database, await accounts.keys.rotate(id)),
  ),
];
