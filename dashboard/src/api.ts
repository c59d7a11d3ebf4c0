// The admin key lives in this tab's sessionStorage and travels as a header. With no cookie, no other site can use it.
import type { CapturedBodies, TranslationPreview } from "../../src/server/admin/bodies.ts";
import type { ChannelRecord, GatewayStatus, ModelRecord } from "../../src/server/admin/gateway.ts";
import type { IssuedKeyRecord, KeyRecord } from "../../src/server/admin/key-records.ts";
import type { KeyPage } from "../../src/server/admin/keys.ts";
import type { RequestPage, RequestRecord } from "../../src/server/admin/requests.ts";
import type { UsageReply } from "../../src/server/admin/usage.ts";
import { type Query, withQuery } from "./location.ts";

const STORED_AS = "dragoman-admin-key";
const listeners = new Set<() => void>();

export const session = {
  key: () => sessionStorage.getItem(STORED_AS),
  set(key: string | null) {
    if (key === null) sessionStorage.removeItem(STORED_AS);
    else sessionStorage.setItem(STORED_AS, key);
    for (const listener of listeners) listener();
  },
  subscribe(listener: () => void) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  },
};

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Paths are relative, so that a proxy may serve the gateway under a prefix. Rejects unless the reply is a success. */
export async function request(path: string, key: string | null, init: RequestInit = {}): Promise<Response> {
  if (/[^ -~]/.test(key ?? "")) throw new Refusal(401, "A key holds only printable ASCII.");
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await fetch(path, { ...init, headers, credentials: "omit" }).catch((cause) => {
    throw new Error("The gateway cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const body: { error?: { message?: string } } | undefined = await response.json().catch(() => undefined);
  throw new Refusal(response.status, body?.error?.message ?? `The gateway answered with status ${response.status}.`);
}

async function admin<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  try {
    return await (await request(`admin/${path}`, session.key(), { method, body: JSON.stringify(body) })).json();
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) session.set(null);
    throw error;
  }
}

const one = (list: string, id: string) => `${list}/${encodeURIComponent(id)}`;

export const api = {
  status: () => admin<GatewayStatus>("GET", "status"),
  channels: async () => (await admin<{ data: ChannelRecord[] }>("GET", "channels")).data,
  models: async () => (await admin<{ data: ModelRecord[] }>("GET", "models")).data,
  usage: async (query: Query) => (await admin<UsageReply>("GET", withQuery("usage", query))).data,
  requests: (query: Query) => admin<RequestPage>("GET", withQuery("requests", query)),
  request: (id: string) => admin<RequestRecord>("GET", one("requests", id)),
  bodies: (id: string) => admin<CapturedBodies>("GET", `${one("requests", id)}/bodies`),
  translate: (order: object) => admin<TranslationPreview>("POST", "translate", order),
  keys: (query: Query) => admin<KeyPage>("GET", withQuery("keys", query)),
  createKey: (fields: object) => admin<IssuedKeyRecord>("POST", "keys", fields),
  changeKey: (id: string, fields: object) => admin<KeyRecord>("PATCH", one("keys", id), fields),
  rotateKey: (id: string) => admin<IssuedKeyRecord>("POST", `${one("keys", id)}/rotate`),
  revokeKey: (id: string) => admin<KeyRecord>("DELETE", one("keys", id)),
};
