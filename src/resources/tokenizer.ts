// Counts with OpenAI's o200k encoding, for the models whose provider cannot be asked.
import { setImmediate } from "node:timers/promises";
import { estimateInput, mediaOf } from "../conversation/estimate.ts";
import { stringifyJson } from "../conversation/json.ts";
import { streamedText } from "../conversation/reply.ts";
import type { Request } from "../conversation/request.ts";
import type { FoundToolPart, Part } from "../conversation/turns.ts";
import { lazily } from "../providers/platform.ts";

/** Merging is quadratic in the length of a word, so the tokenizer never sees more than this at once. */
const LONGEST_SLICE = 256;
const YIELD_EVERY_MS = 4;
/** Text such as `<|endoftext|>` is only text. */
const PLAIN = { disallowedSpecial: new Set<string>() };

const loadEncoding = lazily(async () => {
  const encoding = await import("gpt-tokenizer/encoding/o200k_base");
  // Its cache would keep pieces of prompts, and through them whole request bodies, in memory.
  encoding.setMergeCacheSize(0);
  return encoding;
});

export async function tokenizeRequest({ turns, tools }: Request, signal?: AbortSignal): Promise<number> {
  const texts = [...turns.flatMap(({ parts }) => textsOf(parts)), ...tools.map((tool) => stringifyJson(tool))];
  const withoutText = turns.map((turn) => ({ role: "user" as const, parts: mediaOf({ turns: [turn] }) }));
  return estimateInput({ turns: withoutText, tools: [] }) + (await tokenize(texts, signal));
}

function textsOf(parts: readonly (Part | FoundToolPart)[]): string[] {
  return parts.flatMap((part) => {
    if (part.type === "result") return textsOf(part.parts);
    if (part.type === "found_tool") return part.name;
    return part.type === "call" ? [part.name, part.input] : streamedText(part);
  });
}

export async function tokenize(texts: readonly string[], signal?: AbortSignal): Promise<number> {
  const { countTokens } = await loadEncoding();
  let tokens = 0;
  let yieldAt = performance.now() + YIELD_EVERY_MS;
  for (const text of texts) {
    for (let start = 0; start < text.length; ) {
      const slice = sliceAt(text, start);
      tokens += countTokens(slice, PLAIN);
      start += slice.length;
      if (performance.now() < yieldAt) continue;
      await setImmediate();
      signal?.throwIfAborted();
      yieldAt = performance.now() + YIELD_EVERY_MS;
    }
  }
  return tokens;
}

/** Ends before a space that starts a word, where a token ends anyway. Failing that, it ends between characters. */
function sliceAt(text: string, start: number): string {
  const slice = text.slice(start, start + LONGEST_SLICE);
  if (start + LONGEST_SLICE >= text.length) return slice;
  const words = /^.*\S(?= )/s.exec(slice)?.[0];
  return words ?? (/[\ud800-\udbff]$/.test(slice) ? slice.slice(0, -1) : slice);
}
