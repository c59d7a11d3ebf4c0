import * as z from "zod/mini";
import { type GatewayError, invalidRequest, unsupported } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import { camelCased, message, messages, numeric } from "../../formats/gemini/protobuf.ts";
import { check, notEmpty, optionalText, Reading } from "../../formats/reading.ts";
import { bareName, geminiName, mostTokens } from "../gemini.ts";
import { asNumbers, type EmbeddingApi, type EmbeddingRequest, MOST_INPUTS } from "./api.ts";

const sizeField = { outputDimensionality: z.nullish(numeric(z.int().check(z.gte(1)))) };
const itemFields = {
  ...sizeField,
  model: optionalText,
  content: z.object({ parts: messages.check(notEmpty) }),
  embedContentConfig: z.nullish(message(sizeField)),
};
const itemSchema = message(itemFields);
const batchSchema = messages.check(
  z.refine(({ length }) => length > 0 && length <= MOST_INPUTS, `must hold 1 to ${MOST_INPUTS} requests`),
);

export const GEMINI_EMBEDDINGS: EmbeddingApi = {
  format: "gemini",
  largestBatch: { inputs: 100, tokens: Number.POSITIVE_INFINITY },
  writeRequest: ({ api, dimensions }, batch, model) => ({
    requests: batch.map(({ given, text }) => ({
      ...(api === GEMINI_EMBEDDINGS
        ? asObject(given)
        : { content: { parts: [{ text }] }, outputDimensionality: dimensions }),
      model: geminiName(model),
    })),
  }),
  readReply: ({ embeddings, usageMetadata }) => ({
    vectors: asObjects(embeddings).map(({ values }) => asList(values)),
    tokens: asObject(usageMetadata).promptTokenCount,
  }),
};

export function readGeminiEmbedding(body: JsonObject, model: string, isBatch: boolean): EmbeddingRequest {
  const reading = new Reading();
  const given = isBatch ? check(batchSchema, body.requests, "requests") : [body];
  const items = given.map((item, index) => readItem(item, model, isBatch ? `requests[${index}]` : "", reading));
  return {
    api: GEMINI_EMBEDDINGS,
    model,
    body,
    inputs: items,
    dimensions: items[0]?.dimensions,
    hints: reading.adjustments.list,
    obstacle: obstacleIn(items),
    takesAsItIs: () => isBatch,
    writeReply(vectors, promptTokenCount) {
      const embeddings = vectors.map((vector) => ({ values: asNumbers(vector) }));
      return { ...(isBatch ? { embeddings } : { embedding: embeddings[0] }), usageMetadata: { promptTokenCount } };
    },
  };
}

function readItem(given: JsonObject, model: string, path: string, reading: Reading) {
  const fields = check(itemSchema, given, path);
  if (fields.model && bareName(fields.model) !== model)
    throw invalidRequest(`${path && `${path}.`}model`, "differs from the model in the URL.");
  const { content, embedContentConfig: config } = fields;
  reading.leaveOutOthers(camelCased(given), itemFields);
  reading.leaveOutOthers(config ?? {}, sizeField, "embedContentConfig.");
  if (content.parts.length > 1) reading.adjustments.hint("content.parts", "joined with line breaks");
  return {
    given,
    text: content.parts.map(({ text }) => asText(text)).join("\n"),
    isText: content.parts.every(({ text }) => typeof text === "string"),
    dimensions: config?.outputDimensionality ?? fields.outputDimensionality ?? undefined,
    mostTokens: mostTokens.bind(undefined, given, content),
  };
}

function obstacleIn(items: ReturnType<typeof readItem>[]): GatewayError | undefined {
  if (!items.every(({ isText }) => isText))
    return unsupported("content.parts", "this model embeds only text. Use a model that takes media.");
  if (new Set(items.map(({ dimensions }) => dimensions)).size > 1)
    return unsupported("outputDimensionality", "this model takes one size for a whole batch. Split the batch.");
  return undefined;
}
