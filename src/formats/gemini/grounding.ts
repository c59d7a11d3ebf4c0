// Gemini reports its searches and citations once, after the text, as `groundingMetadata`.
import type { JsonObject } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import type { AssistantPart, SearchPart } from "../../conversation/turns.ts";
import { count } from "../../conversation/usage.ts";

/** Cites the open text, and returns the searches. */
export function readGrounding(grounding: JsonObject, reply: ReplyBuilder): SearchPart[] {
  const pages = asObjects(grounding.groundingChunks).map(({ web }) => {
    const { uri, title } = asObject(web);
    return { url: asText(uri), title: asText(title) };
  });
  const text = reply.current?.type === "text" ? reply.current.text : "";
  let start = 0;
  for (const { segment, groundingChunkIndices } of asObjects(grounding.groundingSupports)) {
    // The offsets count bytes across parts, so the cited words are looked for instead.
    const cited = asText(asObject(segment).text);
    const found = text.indexOf(cited, start);
    start = found >= 0 ? found : Math.max(0, text.indexOf(cited));
    for (const index of asList(groundingChunkIndices)) {
      const page = pages[count(index)];
      if (page) reply.cite({ ...page, start, end: Math.min(start + cited.length, text.length) });
    }
  }
  const queries = asList(grounding.webSearchQueries).map(asText).filter(Boolean);
  return queries.map((query, index) => ({
    type: "search",
    query,
    sources: index === 0 ? pages.filter(({ url }) => url) : [],
  }));
}

export function writeGrounding(parts: readonly AssistantPart[]): JsonObject | undefined {
  const webSearchQueries: string[] = [];
  const pages = new Map<string, { index: number; title: string }>();
  const groundingSupports: JsonObject[] = [];
  const indexOf = ({ url, title }: { url: string; title: string }) => {
    const index = pages.get(url)?.index ?? pages.size;
    pages.set(url, { index, title });
    return index;
  };
  let offset = 0;
  for (const part of parts) {
    if (part.type === "search") {
      webSearchQueries.push(part.query);
      for (const source of part.sources) indexOf(source);
    } else if (part.type === "text") {
      for (const citation of part.citations ?? []) {
        const text = part.text.slice(citation.start, citation.end);
        const startIndex = offset + Buffer.byteLength(part.text.slice(0, citation.start));
        const segment = { startIndex, endIndex: startIndex + Buffer.byteLength(text), text };
        groundingSupports.push({ segment, groundingChunkIndices: [indexOf(citation)] });
      }
      offset += Buffer.byteLength(part.text);
    }
  }
  if (pages.size === 0 && webSearchQueries.length === 0) return undefined;
  return {
    webSearchQueries,
    groundingChunks: [...pages].map(([uri, { title }]) => ({ web: { uri, title } })),
    groundingSupports,
  };
}
