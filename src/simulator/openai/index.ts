import * as z from "zod/mini";
import { type Answer, bearer, type Call, header, type Vendor } from "../call.ts";
import { embed } from "../embedding.ts";
import { files, filesOf, findFile, readMultipart, type StoredFile } from "../files.ts";
import { parseShape, Refusal } from "../refusal.ts";
import { unchecked } from "../shape.ts";
import { countTokens } from "../tokens.ts";
import { newId } from "../values.ts";
import { createCompletion, envelope } from "./chat.ts";
import { dialectOf } from "./dialects.ts";
import { messages, wording } from "./errors.ts";
import { responsesRoutes } from "./responses.ts";

const created = 1_798_761_600;

export const openai: Vendor = {
  routes: [
    { on: "POST /v1/chat/completions", format: "chat", handle: createCompletion },
    ...responsesRoutes,
    { on: "POST /v1/embeddings", handle: createEmbeddings },
    {
      on: "GET /v1/models",
      handle: (call) =>
        page(dialectOf(call).models.map((id) => ({ id, object: "model", created, owned_by: "system" }))),
    },
    { on: "POST /v1/files", upload: true, handle: upload },
    { on: "GET /v1/files", handle: (call) => page(filesOf(call, "file-").map(describeFile)) },
    { on: "GET /v1/files/([^/]+)", handle: (call) => ({ json: describeFile(namedFile(call)) }) },
    { on: "DELETE /v1/files/([^/]+)", handle: deleteFile },
  ],
  requestIdHeader: "x-request-id",
  credential: (call) => bearer(call) ?? header(call, "api-key"),
  admit(call, key) {
    if (key === "right" || (dialectOf(call).local && !call.world.options.apiKey)) return;
    throw new Refusal("the key is valid", {
      status: 401,
      message: key === "wrong" ? messages[401] : "Missing bearer or basic authentication in header",
    });
  },
  malformedJson: "We could not parse the JSON body of your request.",
  messages,
  envelope,
};

const page = (data: unknown[]): Answer => ({ json: { object: "list", data, has_more: false } });

const embeddable = z.union([z.string().check(z.minLength(1)), z.array(z.int()).check(z.minLength(1))]);
const embeddingsBody = z.strictObject({
  model: z.string(),
  input: z.union([
    z.pipe(
      embeddable,
      z.transform((one) => [one]),
    ),
    z.array(embeddable).check(z.minLength(1), z.maxLength(2048)),
  ]),
  dimensions: z.optional(z.int().check(z.gte(1), z.lte(3072))),
  encoding_format: z.optional(z.enum(["float", "base64"])),
  ...unchecked("user"),
});

function createEmbeddings(call: Call): Answer {
  const { model, input, dimensions, encoding_format } = parseShape(embeddingsBody, call.record.body, wording);
  if (dimensions && model.includes("ada"))
    throw new Refusal("the model has dimensions", "This model does not support specifying dimensions.");
  const data = input.map((each, index) => {
    const vector = embed(each, dimensions ?? (model.endsWith("large") ? 3072 : 1536));
    return {
      object: "embedding",
      index,
      embedding: encoding_format === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector],
    };
  });
  const tokens = input.reduce((sum, each) => sum + (typeof each === "string" ? countTokens(each) : each.length), 0);
  return { json: { object: "list", data, model, usage: { prompt_tokens: tokens, total_tokens: tokens } } };
}

function describeFile({ id, name, size, purpose }: StoredFile) {
  return { object: "file", id, filename: name, bytes: size, purpose, created_at: created, status: "processed" };
}

async function upload(call: Call): Promise<Answer> {
  const file = { id: newId("file-"), ...(await readMultipart(call)) };
  if (!file.purpose)
    throw new Refusal("an upload has a purpose", { message: "'purpose' is a required property", param: "purpose" });
  files(call).set(file.id, file);
  return { json: describeFile(file) };
}

function namedFile(call: Call): StoredFile {
  const [id = ""] = call.captured;
  const file = findFile(call, "file-", id);
  if (!file) throw new Refusal("a file exists", { status: 404, message: `No such File object: ${id}`, param: "id" });
  return file;
}

function deleteFile(call: Call): Answer {
  const { id } = namedFile(call);
  files(call).delete(id);
  return { json: { object: "file", id, deleted: true } };
}
