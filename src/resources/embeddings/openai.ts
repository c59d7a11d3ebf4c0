import * as z from "zod/mini";
import { unsupported } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import { check, Reading, someText } from "../../formats/reading.ts";
import { asBase64, asNumbers, type EmbeddingApi, type EmbeddingRequest, type Input, MOST_INPUTS } from "./api.ts";

const tokens = z.array(z.int().check(z.nonnegative())).check(z.minLength(1));
const single = z.union([someText, tokens]);

const requestSchema = z.object({
  model: someText,
  input: z.union(
    [
      z.pipe(
        single,
        z.transform((one) => [one]),
      ),
      z.array(single).check(z.minLength(1), z.maxLength(MOST_INPUTS)),
    ],
    `expected a text, a list of tokens, or a list of 1 to ${MOST_INPUTS} of either, none of them empty`,
  ),
  dimensions: z.nullish(z.int().check(z.gte(1))),
  encoding_format: z.nullish(z.enum(["float", "base64"])),
});

export const OPENAI_EMBEDDINGS: EmbeddingApi = {
  format: "chat",
  largestBatch: { inputs: MOST_INPUTS, tokens: 300_000 },
  writeRequest({ api, body, inputs, dimensions }, batch, model) {
    if (api !== OPENAI_EMBEDDINGS) return { model, input: batch.map(({ text }) => text), dimensions };
    return { ...body, model, input: batch.length === inputs.length ? body.input : batch.map(({ given }) => given) };
  },
  readReply: ({ data, usage }) => ({
    vectors: asObjects(data)
      .sort((a, b) => Number(a.index) - Number(b.index))
      .map(({ embedding }) => asText(embedding) || asList(embedding)),
    tokens: asObject(usage).prompt_tokens ?? asObject(usage).total_tokens,
  }),
};

export function readOpenaiEmbedding(body: JsonObject): EmbeddingRequest {
  const { model, input, dimensions, encoding_format } = check(requestSchema, body, "");
  const reading = new Reading();
  reading.leaveOutOthers(body, requestSchema.shape);
  const wantsBase64 = encoding_format === "base64";
  return {
    api: OPENAI_EMBEDDINGS,
    model,
    body,
    inputs: input.map(readInput),
    dimensions: dimensions ?? undefined,
    hints: reading.adjustments.list,
    obstacle: input.some(Array.isArray)
      ? unsupported("input", "this model has its own tokenizer and takes only text. Send the text itself.")
      : undefined,
    // Some compatible servers ignore the encoding, and OpenAI's SDK would read their numbers as base64.
    takesAsItIs: (vectors) => vectors.every((vector) => (typeof vector === "string") === wantsBase64),
    writeReply: (vectors, used, served) => ({
      object: "list",
      data: vectors.map((vector, index) => ({
        object: "embedding",
        index,
        embedding: wantsBase64 ? asBase64(vector) : asNumbers(vector),
      })),
      model: served,
      usage: { prompt_tokens: used, total_tokens: used },
    }),
  };
}

/** A server may add a token at each end. */
function readInput(given: string | number[]): Input {
  const most = 2 + (typeof given === "string" ? Buffer.byteLength(given) : given.length);
  return { given, text: asText(given), mostTokens: () => most };
}
