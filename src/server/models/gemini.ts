import type { ServedModel } from "../../routing/served-model.ts";
import { pageSize, positionOf } from "./paging.ts";

const GENERATION = ["generateContent", "countTokens"];
const EMBEDDING = ["embedContent", "batchEmbedContents"];

export function geminiList(models: readonly ServedModel[], query: URLSearchParams) {
  const token = query.get("pageToken");
  const start = token ? positionOf(models, Buffer.from(token, "base64url").toString(), "pageToken") : 0;
  const end = start + pageSize(query, "pageSize", 50);
  const next = models[end];
  return {
    models: models.slice(start, end).map(geminiModel),
    nextPageToken: next && Buffer.from(next.id).toString("base64url"),
  };
}

export function geminiModel({ id, name, kind, formats, traits }: ServedModel) {
  const generation = formats.includes("gemini") ? GENERATION : [];
  return {
    name: `models/${id}`,
    baseModelId: id,
    displayName: name,
    inputTokenLimit: traits.contextWindow,
    outputTokenLimit: traits.maxOutputTokens,
    supportedGenerationMethods: kind === "embedding" ? EMBEDDING : generation,
    thinking: traits.reasoning !== undefined,
  };
}
