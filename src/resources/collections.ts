// How each vendor addresses, describes and lists its files and caches.
import type { Format } from "../conversation/format.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import type { ProviderType } from "../settings/schema.ts";
import type { ResourceKind } from "../store/areas/resources.ts";
import type { NewResource } from "./registry.ts";
import { unreadableReply } from "./side-call.ts";

interface Page {
  items: JsonObject[];
  /** Where the next page starts, if there is one. */
  next: string | undefined;
}

export interface Collection {
  kind: ResourceKind;
  format: Format;
  /** The types of provider that keep it. A compatible server is used only when the client names it. */
  holders: readonly ProviderType[];
  /** The provider's path that ids follow, and what every id starts with. */
  root: string;
  idPrefix: string;
  /** The members of a description that hold its id and its expiry. */
  idField: string;
  expiryField: string;
  /** The query's names for a page's size and start, and the usual size. */
  paging: { size: string; usualSize: number; cursor: string };
  writePage(page: Page): JsonObject;
}

function dataPage({ items, next }: Page): JsonObject {
  return { data: items, first_id: items[0]?.id ?? null, last_id: items.at(-1)?.id ?? null, has_more: Boolean(next) };
}

const OPENAI_FILES: Collection = {
  kind: "openai_file",
  format: "chat",
  holders: ["openai", "azure"],
  root: "/files",
  idPrefix: "",
  idField: "id",
  expiryField: "expires_at",
  paging: { size: "limit", usualSize: 1000, cursor: "after" },
  writePage: (page) => ({ object: "list", ...dataPage(page) }),
};

const ANTHROPIC_FILES: Collection = {
  ...OPENAI_FILES,
  kind: "anthropic_file",
  format: "messages",
  holders: ["anthropic"],
  root: "/v1/files",
  paging: { size: "limit", usualSize: 20, cursor: "page" },
  writePage: (page) => ({ ...dataPage(page), next_page: page.next ?? null }),
};

function geminiCollection(kind: ResourceKind, name: string, expiryField: string): Collection {
  return {
    kind,
    format: "gemini",
    holders: ["gemini"],
    root: "/v1beta",
    idPrefix: `${name}/`,
    idField: "name",
    expiryField,
    paging: { size: "pageSize", usualSize: 10, cursor: "pageToken" },
    writePage: ({ items, next }) => ({ [name]: items, nextPageToken: next }),
  };
}

export const GEMINI_CACHES = geminiCollection("gemini_cache", "cachedContents", "expireTime");

export const FILES: Record<Format, Collection> = {
  chat: OPENAI_FILES,
  responses: OPENAI_FILES,
  messages: ANTHROPIC_FILES,
  gemini: geminiCollection("gemini_file", "files", "expirationTime"),
};

/** Google's public address, by which it knows a file. The provider's own may be that of the operator's proxy. */
const GEMINI_FILE_ROOT = "https://generativelanguage.googleapis.com/v1beta";

/** A provider's description of a resource, as it is kept and as its owner sees it. */
export function readDescription({ kind, idField, expiryField }: Collection, account: string, given: JsonObject) {
  const id = asText(given[idField]);
  if (!id) throw unreadableReply("does not name the resource");
  const expiry = given[expiryField];
  const expiresAt = Math.floor(typeof expiry === "number" ? expiry * 1000 : Date.parse(asText(expiry))) || undefined;
  const description =
    kind === "gemini_file" ? { ...given, uri: `${GEMINI_FILE_ROOT}/${id}`, downloadUri: undefined } : given;
  return { id, account, kind, expiresAt, description } satisfies NewResource;
}
