import type { Adjustment } from "../../conversation/adjustments.ts";
import type { GatewayError } from "../../conversation/errors.ts";
import type { JsonObject } from "../../conversation/json.ts";
import type { ServedModel } from "../../routing/served-model.ts";

/** OpenAI's limit, which holds for every model so that a reply stays of a size that can be held. */
export const MOST_INPUTS = 2048;

export interface Input {
  /** As the client wrote it. */
  given: unknown;
  /** All of its text. Empty for tokens and media. */
  text: string;
  /** The most tokens that it can be billed for. */
  mostTokens(model: ServedModel): number;
}

export interface EmbeddingRequest {
  api: EmbeddingApi;
  model: string;
  body: JsonObject;
  inputs: Input[];
  dimensions: number | undefined;
  /** What a provider of the other API would leave out, and what it could not do. */
  hints: readonly Adjustment[];
  obstacle: GatewayError | undefined;
  /** Whether a reply in the client's own API that has these vectors can go to the client as it is. */
  takesAsItIs(vectors: readonly Vector[]): boolean;
  writeReply(vectors: readonly Vector[], tokens: number, model: string): JsonObject;
}

/** Numbers, or little-endian 32-bit floats in base64. */
export type Vector = readonly unknown[] | string;

/** One vendor's embedding API, facing a provider. */
export interface EmbeddingApi {
  format: "chat" | "gemini";
  largestBatch: { inputs: number; tokens: number };
  writeRequest(request: EmbeddingRequest, batch: readonly Input[], model: string): JsonObject;
  readReply(reply: JsonObject): { vectors: Vector[]; tokens: unknown };
}

export function asNumbers(vector: Vector): readonly unknown[] {
  if (typeof vector !== "string") return vector;
  const bytes = Buffer.from(vector, "base64");
  return Array.from({ length: bytes.length >> 2 }, (_, index) => bytes.readFloatLE(index * 4));
}

export function asBase64(vector: Vector): string {
  if (typeof vector === "string") return vector;
  const bytes = Buffer.alloc(vector.length * 4);
  for (const [index, value] of vector.entries()) bytes.writeFloatLE(Number(value), index * 4);
  return bytes.toString("base64");
}
