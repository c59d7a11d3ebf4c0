// Where Gemini on Vertex differs from the Gemini API: counting and embedding.
import { unsupported } from "../../conversation/errors.ts";
import { type JsonObject, stringifyJson, unlessEmpty } from "../../conversation/json.ts";
import { asObject, asObjects, asText } from "../../conversation/loose.ts";
import { geminiModel, operationPath } from "../paths.ts";
import type { Routed } from "../platform.ts";
import type { Call, RequestHeaders } from "../provider.ts";
import { readBody } from "./rewriting.ts";

export function geminiCall(models: string, call: Call, headers: RequestHeaders): Routed {
  const model = `${models}/${geminiModel(call)}`;
  if (call.operation === "embed") {
    const { method, body } = embedding(call.model, asObjects(readBody(call.body).value.requests).map(camelCased));
    return { path: `${model}:${method}`, headers, body: stringifyJson(body) };
  }
  const body = call.operation === "count" ? stringifyJson(counted(readBody(call.body).value)) : call.body;
  return { path: model + operationPath(call), headers, body };
}

/** Vertex takes what it counts at the top level. */
function counted(body: JsonObject): JsonObject {
  const { generateContentRequest = body } = camelCased(body);
  const { contents, systemInstruction, tools, generationConfig } = camelCased(generateContentRequest);
  return { contents, systemInstruction, tools, generationConfig };
}

/** Chooses the method as Google's SDK does: by the model's family and the number of inputs. */
function embedding(model: string, requests: JsonObject[]): { method: string; body: unknown } {
  if (!/gemini|maas/.test(model)) return { method: "predict", body: prediction(requests) };
  const inputs = requests.map((request) => ({ content: request.content, embedContentConfig: optionsOf(request) }));
  if (inputs.length === 1) return { method: "embedContent", body: inputs[0] };
  return { method: "batchEmbedContents", body: { requests: inputs } };
}

function prediction(requests: JsonObject[]): JsonObject {
  const instances = requests.map((request) => {
    const parts = asObjects(asObject(request.content).parts);
    if (parts.some(({ text }) => typeof text !== "string")) {
      throw unsupported("content.parts", "this model embeds only text.");
    }
    const { taskType, title } = optionsOf(request) ?? {};
    return { content: parts.map(({ text }) => asText(text)).join("\n"), task_type: taskType, title };
  });
  const sizes = new Set(requests.map((request) => optionsOf(request)?.outputDimensionality));
  if (sizes.size > 1) throw unsupported("outputDimensionality", "this model needs one value for the whole batch.");
  return { instances, parameters: unlessEmpty({ outputDimensionality: [...sizes][0] }) };
}

function optionsOf({ taskType, title, outputDimensionality, embedContentConfig }: JsonObject): JsonObject | undefined {
  return unlessEmpty({ taskType, title, outputDimensionality, ...camelCased(embedContentConfig) });
}

/** The answer of any of the three embedding methods, as the Gemini API's `batchEmbedContents` gives it. */
export function batchEmbeddingReply(body: JsonObject): JsonObject | undefined {
  if (body.embedding) return { embeddings: [body.embedding], usageMetadata: body.usageMetadata };
  if (!body.predictions) return undefined;
  const embeddings = asObjects(body.predictions).map((each) => asObject(each.embeddings));
  const tokens = embeddings.reduce((sum, { statistics }) => sum + (Number(camelCased(statistics).tokenCount) || 0), 0);
  return {
    embeddings: embeddings.map(({ values }) => ({ values })),
    usageMetadata: unlessEmpty({ promptTokenCount: tokens || undefined }),
  };
}

/** Google's JSON may spell a field either way. Only this level's names change. */
function camelCased(value: unknown): JsonObject {
  const camel = (name: string) => name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(asObject(value)).map(([name, member]) => [camel(name), member]));
}
