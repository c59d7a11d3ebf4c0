import { text } from "node:stream/consumers";
import * as z from "zod/mini";
import { type Answer, type Call, header, type Route, World } from "../call.ts";
import { embed } from "../embedding.ts";
import { files, filesOf, findFile, type StoredFile } from "../files.ts";
import { parseShape, Refusal } from "../refusal.ts";
import { unchecked } from "../shape.ts";
import { countTokens, sumTokens } from "../tokens.ts";
import { newId, parseJson, textOf } from "../values.ts";
import { wording } from "./errors.ts";
import { modelFor } from "./models.ts";
import { caches, findCache, segments } from "./request.ts";
import { fileDenied } from "./rules.ts";
import { content, promptFields, proto, repeated } from "./schema.ts";

export const version = "/v1(?:beta1?|alpha)?";

export const resourceRoutes: Route[] = [
  { on: `POST ${version}/models/([^/]+):embedContent`, handle: embedOne },
  { on: `POST ${version}/models/([^/]+):batchEmbedContents`, handle: embedMany },
  {
    on: `POST /upload${version}/files`,
    upload: true,
    handle: (call) => (call.query.has("upload_id") ? receiveChunk(call) : startUpload(call)),
  },
  {
    on: `GET ${version}/files`,
    handle: (call) => ({ json: { files: filesOf(call, "files/").map((file) => describeFile(call, file)) } }),
  },
  { on: `GET ${version}/(files/[^/]+)`, handle: (call) => ({ json: describeFile(call, namedFile(call)) }) },
  { on: `DELETE ${version}/(files/[^/]+)`, handle: (call) => remove(files(call), namedFile(call).id) },
  { on: `POST ${version}/cachedContents`, handle: createCache },
  {
    on: `GET ${version}/cachedContents`,
    handle: (call) => ({ json: { cachedContents: [...caches(call).values()].map(({ description }) => description) } }),
  },
  { on: `GET ${version}/(cachedContents/[^/]+)`, handle: (call) => ({ json: namedCache(call) }) },
  {
    on: `PATCH ${version}/(cachedContents/[^/]+)`,
    handle: (call) => ({
      json: Object.assign(namedCache(call), lifetime(parseShape(cacheBody, call.record.body, wording))),
    }),
  },
  { on: `DELETE ${version}/(cachedContents/[^/]+)`, handle: (call) => remove(caches(call), namedCache(call).name) },
];

function remove(shelf: { delete(name: string): boolean }, name: string): Answer {
  shelf.delete(name);
  return { json: {} };
}

const dimensions = { outputDimensionality: z.int().check(z.gte(1), z.lte(3072)), ...unchecked("taskType title") };
const embedBody = proto({ model: z.string(), content, ...dimensions, embedContentConfig: proto(dimensions) });

function embedding({ content, outputDimensionality, embedContentConfig }: z.infer<typeof embedBody>) {
  if (!content?.parts?.length)
    throw new Refusal("there is content to embed", "* EmbedContentRequest.content: contents.parts must not be empty.");
  return {
    values: [...embed(textOf(content.parts), outputDimensionality ?? embedContentConfig?.outputDimensionality ?? 3072)],
  };
}

function embedOne(call: Call): Answer {
  const request = parseShape(embedBody, call.record.body, wording);
  return {
    json: { embedding: embedding(request), usageMetadata: { promptTokenCount: countTokens(request.content?.parts) } },
  };
}

const batchBody = proto({ requests: repeated(embedBody) });

function embedMany(call: Call): Answer {
  const { requests = [] } = parseShape(batchBody, call.record.body, wording);
  if (requests.length > 100)
    throw new Refusal(
      "a batch has at most 100 inputs",
      "* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch",
    );
  if (requests.some(({ model }) => model !== `models/${call.captured[0]}`)) {
    throw new Refusal(
      "each input names the batch's model",
      "* BatchEmbedContentsRequest.requests.model: must match the model of the batch",
    );
  }
  const promptTokenCount = countTokens(requests.map((request) => request.content?.parts));
  return { json: { embeddings: requests.map(embedding), usageMetadata: { promptTokenCount } } };
}

const uploads = World.shelf<StoredFile>();
const origin = (call: Call) => `http://${header(call, "host")}`;
const uploadBody = proto({
  file: proto({ displayName: z.string(), mimeType: z.string(), ...unchecked("name sizeBytes") }),
});

async function startUpload(call: Call): Promise<Answer> {
  if (header(call, "x-goog-upload-command") !== "start")
    throw new Refusal("an upload is resumable", "X-Goog-Upload-Command must be 'start'.");
  call.record.raw = await text(call.incoming);
  call.record.body = parseJson(call.record.raw);
  const { file } = parseShape(uploadBody, call.record.body ?? {}, wording);
  const id = newId("", 12);
  const mimeType = header(call, "x-goog-upload-header-content-type") ?? file?.mimeType ?? "application/octet-stream";
  uploads(call).set(id, { id: `files/${id}`, name: file?.displayName ?? "", mimeType, size: 0 });
  const url = `${origin(call)}/upload/v1beta/files?upload_id=${id}&upload_protocol=resumable`;
  return { json: {}, headers: { "x-goog-upload-url": url, "x-goog-upload-status": "active" } };
}

async function receiveChunk(call: Call): Promise<Answer> {
  const id = String(call.query.get("upload_id"));
  const file = uploads(call).get(id);
  if (!file) throw new Refusal("an upload exists", { status: 404, message: "The upload was not found." });
  if (Number(header(call, "x-goog-upload-offset")) !== file.size)
    throw new Refusal("chunks arrive in order", `The upload offset must be ${file.size}.`);
  for await (const chunk of call.incoming) file.size += chunk.length;
  if (!header(call, "x-goog-upload-command")?.includes("finalize"))
    return { json: {}, headers: { "x-goog-upload-status": "active" } };
  uploads(call).delete(id);
  files(call).set(file.id, file);
  return { json: { file: describeFile(call, file) }, headers: { "x-goog-upload-status": "final" } };
}

function describeFile(call: Call, { id, name, mimeType, size }: StoredFile) {
  return {
    name: id,
    displayName: name || undefined,
    mimeType,
    sizeBytes: `${size}`,
    uri: `${origin(call)}/v1beta/${id}`,
    state: "ACTIVE",
    source: "UPLOADED",
  };
}

function namedFile(call: Call): StoredFile {
  const [name = ""] = call.captured;
  const file = findFile(call, "files/", name);
  if (!file) throw new Refusal("a file exists", fileDenied(name));
  return file;
}

const cacheBody = proto({
  ...promptFields,
  displayName: z.string(),
  ttl: z.string().check(z.regex(/^\d{1,9}(\.\d+)?s$/)),
  expireTime: z.string(),
});
const namedCache = (call: Call) => findCache(call, String(call.captured[0])).description;

function lifetime({ ttl = "3600s", expireTime }: z.infer<typeof cacheBody>) {
  return {
    updateTime: new Date().toISOString(),
    expireTime: expireTime ?? new Date(Date.now() + Number.parseFloat(ttl) * 1000).toISOString(),
  };
}

function createCache(call: Call): Answer {
  const body = parseShape(cacheBody, call.record.body, wording);
  const { model = "", displayName } = body;
  if (!model.startsWith("models/") || modelFor(model.slice("models/".length)).generation === 4) {
    throw new Refusal("the model has explicit caching", `Model '${model}' is not supported for createCachedContent.`);
  }
  const totalTokenCount = sumTokens(segments(body));
  const description = {
    name: newId("cachedContents/"),
    model,
    displayName,
    createTime: new Date().toISOString(),
    ...lifetime(body),
    usageMetadata: { totalTokenCount },
  };
  caches(call).set(description.name, { description, body });
  return { json: description };
}
