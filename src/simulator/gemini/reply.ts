import { type Answer, dataFrame, type Stream } from "../call.ts";
import { type Generated, type Output, promptTokens } from "../generate.ts";
import type { Usage } from "../plan.ts";
import { sealer } from "../signatures.ts";
import { digest, isObject, list, newId, ofType, parseJson, pieces } from "../values.ts";
import { envelope } from "./errors.ts";
import type { Request } from "./request.ts";
import type { Part } from "./schema.ts";
import { thoughtSeal } from "./signatures.ts";

export const continuationSeal = sealer<string>("gemini continuation");
export const originalRequest = ({ body }: Request) => digest({ ...body, continuationToken: null });

const finishReasons = { stop: "STOP", calls: "STOP", length: "MAX_TOKENS", filtered: "SAFETY", pause: "CONTINUATION" };

export function reply(request: Request, prefix: string, output: Output, streamed: boolean): Answer {
  const parts = output.blocks.flatMap((block) => partsFor(request, block));
  const signed = partToSign(request, parts, output);
  if (signed) signed.thoughtSignature = thoughtSeal.sign(request.call, { model: request.id, prefix });

  const refused = output.blocks.some(({ type }) => type === "refusal");
  const ending = {
    finishReason: output.nativeFinish ?? (refused ? "SAFETY" : finishReasons[output.finish]),
    ...(output.finish === "pause" && { continuationToken: continuationSeal.seal(originalRequest(request)) }),
    groundingMetadata: grounding(output.blocks),
  };
  const tail = { modelVersion: request.id, responseId: newId("") };
  const response = (some: Part[], last: boolean) => ({
    candidates: [
      { content: { parts: some.length > 0 ? some : undefined, role: "model" }, ...(last && ending), index: 0 },
    ],
    usageMetadata: usageFor(last ? output.usage : { ...output.usage, output: 0, reasoning: 0 }),
    ...tail,
  });
  const json = response(parts, true);
  if (!streamed) return { json };

  // A signature on text arrives by itself, in a last part whose text is empty.
  const trailing = signed?.text !== undefined && request.model.generation >= 3 ? signed.thoughtSignature : undefined;
  const chunks = chunksOf(
    parts.map((part) => (trailing && part === signed ? { ...part, thoughtSignature: undefined } : part)),
  );
  const content = chunks.map((some) => response(some, false));
  const last = response([{ text: "", thoughtSignature: trailing }], true);
  return { json, stream: request.call.query.get("alt") === "sse" ? asEvents(content, last) : asArray(content, last) };
}

function partsFor({ config, model }: Request, block: Generated): Part[] {
  if (block.type === "text") return [{ text: block.text }];
  if (block.type === "reasoning")
    return config.thinkingConfig?.includeThoughts ? [{ text: block.text, thought: true }] : [];
  if (block.type !== "call") return [];
  const args = parseJson(block.text);
  const id = block.id ?? (model.generation === 2.5 ? undefined : newId("", 8));
  return isObject(args) ? [{ functionCall: { name: block.name, args, id } }] : [];
}

function partToSign({ model }: Request, parts: Part[], { usage, finish }: Output): Part | undefined {
  const said = parts.filter(({ thought }) => !thought);
  const firstCall = said.find(({ functionCall }) => functionCall);
  if (model.generation >= 3) return firstCall ?? (finish === "pause" ? undefined : said.at(-1));
  return firstCall && usage.reasoning > 0 ? said[0] : undefined;
}

/** Text streams in pieces; parallel calls arrive together. */
function chunksOf(parts: Part[]): Part[][] {
  const chunks: Part[][] = [];
  for (const part of parts) {
    const last = chunks.at(-1);
    if (part.functionCall && last?.[0]?.functionCall) last.push(part);
    else if (!part.text) chunks.push([part]);
    else
      chunks.push(
        ...pieces(part.text).map((text, at) => [at === 0 ? { ...part, text } : { text, thought: part.thought }]),
      );
  }
  return chunks;
}

function asEvents(content: unknown[], last: unknown): Stream {
  const frame = (data: unknown) => dataFrame(data).replaceAll("\n", "\r\n");
  return {
    opening: [],
    content: content.map(frame),
    closing: [frame(last)],
    failure: (error) => frame(envelope(error)),
  };
}

function asArray(content: unknown[], last: unknown): Stream {
  return {
    contentType: "application/json",
    opening: ["["],
    content: content.map((chunk) => `${JSON.stringify(chunk)},\r\n`),
    closing: [`${JSON.stringify(last)}]`],
    failure: (error) => `${JSON.stringify(envelope(error))}]`,
  };
}

function grounding(blocks: Generated[]) {
  const searches = ofType(blocks, "search");
  const texts = ofType(blocks, "text");
  const sources = [
    ...searches.flatMap((search) => search.sources),
    ...texts.flatMap(({ citations }) => list(citations)),
  ];
  const titles = new Map(sources.map(({ url, title }) => [url, title]));
  if (searches.length + titles.size === 0) return;
  let offset = 0;
  return {
    webSearchQueries: searches.map(({ query }) => query),
    groundingChunks: [...titles].map(([uri, title]) => ({ web: { uri, title } })),
    groundingSupports: texts.flatMap(({ text, citations }) => {
      // Offsets are in bytes, and a zero is left out.
      const segment = { startIndex: offset || undefined, endIndex: offset + Buffer.byteLength(text), text };
      offset = segment.endIndex;
      return citations
        ? [{ segment, groundingChunkIndices: citations.map(({ url }) => [...titles.keys()].indexOf(url)) }]
        : [];
    }),
  };
}

function usageFor(usage: Usage) {
  return {
    promptTokenCount: promptTokens(usage),
    cachedContentTokenCount: usage.cacheRead || undefined,
    candidatesTokenCount: usage.output - usage.reasoning || undefined,
    thoughtsTokenCount: usage.reasoning || undefined,
    totalTokenCount: promptTokens(usage) + usage.output,
  };
}
