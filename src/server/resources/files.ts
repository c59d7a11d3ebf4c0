import { PassThrough, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { invalidRequest } from "../../conversation/errors.ts";
import { idHeaders } from "../../exchange/reply-headers.ts";
import { createCache, updateCache } from "../../resources/caches.ts";
import { type Collection, FILES, GEMINI_CACHES } from "../../resources/collections.ts";
import { pickHeaders } from "../../resources/holders.ts";
import { type ListQuery, listOwned, Owned } from "../../resources/owned.ts";
import type { Answer, Caller } from "../../resources/side-call.ts";
import { continueUpload, findUpload, startUpload, uploadFile } from "../../resources/uploads.ts";
import { authenticate, queryOf, secretOf } from "../authenticate.ts";
import { formatOf, noSuchRoute } from "../errors.ts";
import { pageSize } from "../models/paging.ts";
import type { Services } from "../services.ts";
import { serve, serveJson } from "./side-route.ts";

interface Named {
  Params: { name: string };
}

const CONTENT_HEADER = /^content-(?:type|length|disposition|encoding)$/;
/** The dashboard shares this origin, so a browser must not run what a user uploaded. */
const INERT = { "content-security-policy": "sandbox", "x-content-type-options": "nosniff" };

/** All three vendors use `/v1/files`, and the request's headers tell them apart. */
const filesOf = (http: FastifyRequest) => FILES[formatOf(http.raw)];

export function fileRoutes(app: FastifyInstance, services: Services): void {
  app.post("/v1/files", (http, reply) =>
    serve(services, http, reply, (caller) => {
      if (filesOf(http) === FILES.gemini) throw noSuchRoute(http);
      if (!http.headers["content-type"]?.toLowerCase().startsWith("multipart/form-data"))
        throw invalidRequest("file", "must be sent as multipart/form-data.");
      return withUpload(http, (body) => uploadFile(caller, filesOf(http), body));
    }),
  );
  app.get<Named>("/v1/files/:name/content", (http, reply) =>
    serve(services, http, reply, (caller) => download(caller, http, reply)),
  );
  for (const version of ["v1", "v1beta", "v1alpha"]) {
    const caches = `/${version}/cachedContents`;
    collectionRoutes(app, services, `/${version}/files`, filesOf);
    collectionRoutes(app, services, caches, () => GEMINI_CACHES);
    app.post(`/upload/${version}/files`, (http, reply) => geminiUpload(services, http, reply));
    app.post(caches, (http, reply) => serveJson(services, http, reply, createCache));
    app.patch<Named>(`${caches}/:name`, (http, reply) =>
      serveJson(services, http, reply, (caller, body) => updateCache(caller, http.params.name, body)),
    );
  }
}

function collectionRoutes(app: FastifyInstance, services: Services, path: string, collectionOf: typeof filesOf): void {
  const onOwned = (act: (owned: Owned) => Promise<Answer>) => (http: FastifyRequest<Named>, reply: FastifyReply) =>
    serve(services, http, reply, (caller) => Owned.find(caller, collectionOf(http), http.params.name).then(act));
  app.get(path, (http, reply) =>
    serve(services, http, reply, (caller) => {
      const collection = collectionOf(http);
      return listOwned(caller, collection, readListQuery(queryOf(http.url), collection));
    }),
  );
  app.get(
    `${path}/:name`,
    onOwned((owned) => owned.describe()),
  );
  app.delete(
    `${path}/:name`,
    onOwned((owned) => owned.delete()),
  );
}

function readListQuery(query: URLSearchParams, { paging }: Collection): ListQuery {
  if (query.has("before_id")) throw invalidRequest("before_id", "is not served. Page forwards, with page or after_id.");
  return {
    limit: pageSize(query, paging.size, paging.usualSize),
    cursor: query.get(paging.cursor) ?? query.get("after_id") ?? undefined,
    oldestFirst: query.get("order") === "asc",
    purpose: query.get("purpose") ?? undefined,
    ids: [...query.getAll("ids[]"), ...query.getAll("ids")].flatMap((ids) => ids.split(",")),
  };
}

async function download(caller: Caller, http: FastifyRequest<Named>, reply: FastifyReply): Promise<undefined> {
  const { headers, body } = await (await Owned.find(caller, filesOf(http), http.params.name)).content();
  const response = reply.hijack().raw;
  response.writeHead(200, { ...idHeaders(http.id), ...pickHeaders(headers, CONTENT_HEADER), ...INERT });
  // A download that breaks off is cut off, which is all that the client can still be told.
  await pipeline(body, response).catch(() => {});
}

async function geminiUpload(services: Services, http: FastifyRequest, reply: FastifyReply): Promise<void> {
  const { gateway } = services;
  const id = queryOf(http.url).get("upload_id");
  if (id === null)
    return serve(services, http, reply, (caller) =>
      withUpload(http, (body) => startUpload(caller, addressOf(http), body)),
    );
  const presented = secretOf(http.raw) ? await authenticate(gateway, http.raw) : undefined;
  const { upload, key } = await findUpload(gateway, id, presented?.id);
  return serve(
    services,
    http,
    reply,
    (caller) => withUpload(http, (body) => continueUpload(caller, upload, body)),
    key,
  );
}

/** The request's address as its client wrote it. Only that client is sent it, so a proxy's headers can be believed. */
function addressOf({ headers, url }: FastifyRequest): URL {
  const first = (name: string) => headers[name]?.toString().split(",")[0]?.trim();
  const scheme = first("x-forwarded-proto") === "https" ? "https" : "http";
  const address = `${scheme}://${first("x-forwarded-host") ?? headers.host}${url}`;
  if (!URL.canParse(address)) throw invalidRequest("Host", "is not a host's name.");
  return new URL(address);
}

/** A provider call that fails destroys its body. The client's socket must outlive that, to hear the error. */
async function withUpload(http: FastifyRequest, upload: (body: Readable) => Promise<Answer>): Promise<Answer> {
  const body = http.raw.pipe(new PassThrough());
  try {
    return await upload(body);
  } finally {
    http.raw.unpipe(body).resume();
  }
}
