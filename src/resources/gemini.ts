// What Gemini's counting, embedding and caching routes have in common.

import { estimateInput } from "../conversation/estimate.ts";
import { stringifyJson } from "../conversation/json.ts";
import { asObjects, asText } from "../conversation/loose.ts";
import { textPart } from "../conversation/turns.ts";
import { repeated } from "../formats/gemini/protobuf.ts";
import type { ServedModel } from "../routing/served-model.ts";

/** Gemini's largest window, for a model that states none. */
const LARGEST_WINDOW = 1_048_576;

export function bareName(model: string): string {
  return model.replace(/^models\//, "");
}

export function geminiName(model: string): string {
  return `models/${bareName(model)}`;
}

function partsOf(contents: unknown) {
  return asObjects(repeated(contents)).flatMap((content) => asObjects(repeated(content.parts)));
}

/** The most tokens that a request with these contents can be billed for. Media can fill the window whatever its size. */
export function mostTokens(request: unknown, contents: unknown, { traits }: ServedModel): number {
  const isText = partsOf(contents).every(({ text }) => typeof text === "string");
  return isText ? Buffer.byteLength(stringifyJson(request)) : (traits.contextWindow ?? LARGEST_WINDOW);
}

export function likelyTokens(contents: unknown): number {
  const parts = partsOf(contents).map(({ text }) => textPart(asText(text)));
  return estimateInput({ turns: [{ role: "user", parts }], tools: [] });
}
