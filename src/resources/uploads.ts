// Uploads stream to the provider as they arrive, so none is held in memory and none can be sent twice.
import { randomBytes } from "node:crypto";
import type { Readable } from "node:stream";
import { statusOf } from "../accounts/key.ts";
import { GatewayError } from "../conversation/errors.ts";
import { isObject, stringifyJson } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import { admitFree } from "../exchange/admit.ts";
import type { Gateway } from "../exchange/gateway.ts";
import type { ResourceRow } from "../store/areas/resources.ts";
import type { Write } from "../store/writes.ts";
import { type Collection, FILES, readDescription } from "./collections.ts";
import { askHolder, chooseHolder, type Holder, holderAt, pickHeaders } from "./holders.ts";
import { registryOf } from "./registry.ts";
import { type Answer, type Caller, readReply } from "./side-call.ts";

const SENT_HEADER = /^(?:content-(?:type|length|encoding)$|x-goog-upload-)/;
const PROGRESS_HEADER = /^x-goog-upload-(?:status|size-received|chunk-granularity)$/;
/** Google gives up on an upload after a week. */
const UPLOAD_LIFE_MS = 7 * 24 * 3_600_000;

/** OpenAI's and Anthropic's upload, which is one multipart request. */
export async function uploadFile(caller: Caller, collection: Collection, body: Readable): Promise<Answer> {
  const { gateway, key } = caller;
  const holder = chooseHolder(caller, collection);
  await admitFree(gateway, key);
  const { json } = await readReply(await send(caller, holder, collection, collection.root, body));
  const file = readDescription(collection, holder.account, json);
  const registry = registryOf(gateway);
  await registry.commit(registry.record(key, file));
  return { body: stringifyJson(file.description) };
}

/** Gemini's first request. `address` is the gateway's own, which the client is given in place of the provider's. */
export async function startUpload(caller: Caller, address: URL, body: Readable): Promise<Answer> {
  const holder = chooseHolder(caller, FILES.gemini);
  await admitFree(caller.gateway, caller.key);
  const uploadType = address.searchParams.get("uploadType");
  const path = `/upload/v1beta/files${uploadType ? `?${new URLSearchParams({ uploadType })}` : ""}`;
  const { answer, writes, uploadUrl } = await relayUpload(caller, holder, path, body);
  const registry = registryOf(caller.gateway);
  if (uploadUrl) {
    const id = `upload_${randomBytes(24).toString("base64url")}`;
    const description = { path: pathAt(holder, uploadUrl) };
    const upload = { id, account: holder.account, description, expiresAt: Date.now() + UPLOAD_LIFE_MS };
    writes.push(...registry.record(caller.key, { ...upload, kind: "gemini_upload" }));
    answer.headers["x-goog-upload-url"] = new URL(`?upload_id=${id}&upload_protocol=resumable`, address).href;
  }
  await registry.commit(writes);
  return answer;
}

/** As at Google, an upload's address is its credential. It holds only while the key that began it does. */
export async function findUpload(gateway: Gateway, id: string, presentedKeyId: string | undefined) {
  const upload = (await registryOf(gateway).withIds([id])).find(({ kind }) => kind === "gemini_upload");
  const isOwn = upload && (presentedKeyId ?? upload.key_id) === upload.key_id;
  const key = isOwn ? await gateway.accounts.keys.get(upload.key_id) : undefined;
  if (upload && key && statusOf(key) === "active") return { upload, key };
  throw new GatewayError(404, "not_found", "This upload is unknown, finished or expired. Start it again.");
}

export async function continueUpload(caller: Caller, upload: ResourceRow, body: Readable): Promise<Answer> {
  const { path } = JSON.parse(upload.description);
  const { answer, writes } = await relayUpload(caller, holderAt(caller.gateway, upload), path, body);
  const registry = registryOf(caller.gateway);
  if (/final|cancelled/.test(answer.headers["x-goog-upload-status"] ?? "")) writes.push(registry.forget(upload));
  await registry.commit(writes);
  return answer;
}

/** Any step of a Gemini upload may be the one that ends with a file. */
async function relayUpload(caller: Caller, holder: Holder, path: string, body: Readable) {
  const response = await send(caller, holder, FILES.gemini, path, body);
  const { json } = await readReply(response);
  const file = isObject(json.file) ? readDescription(FILES.gemini, holder.account, json.file) : undefined;
  const writes: Write[] = file ? registryOf(caller.gateway).record(caller.key, file) : [];
  const headers = pickHeaders(response.headers, PROGRESS_HEADER);
  const answer = { body: stringifyJson({ file: file?.description }), headers };
  return { answer, writes, uploadUrl: asText(response.headers["x-goog-upload-url"]) };
}

function send(caller: Caller, holder: Holder, { format }: Collection, path: string, body: Readable) {
  const headers = pickHeaders(caller.headers, SENT_HEADER);
  return askHolder(caller, holder, { format, method: "POST", path, headers, body });
}

/** A proxy in front of Google passes Google's own address on, and expects the upload at the same path. */
function pathAt({ provider }: Holder, uploadUrl: string): string {
  const { origin, pathname, search } = new URL(uploadUrl);
  const { base_url } = provider.settings;
  return (base_url && new URL(base_url).origin === origin ? origin : "") + pathname + search;
}
