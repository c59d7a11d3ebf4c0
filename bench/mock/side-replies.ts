// The provider's answers to counting and embedding.
import { Writer } from "../inputs/text.ts";

export const COUNTED_TOKENS = 48_271;
export const EMBEDDED_TEXTS = 16;

const writer = new Writer("ascii");
const vectors = Array.from({ length: EMBEDDED_TEXTS }, () =>
  Array.from({ length: 1536 }, () => writer.between(-1e8, 1e8) / 1e9),
);

const REPLIES = Object.entries({
  tokens: { input_tokens: COUNTED_TOKENS },
  "/embeddings": {
    object: "list",
    data: vectors.map((embedding, index) => ({ object: "embedding", index, embedding })),
    model: "text-embedding-3-small",
    usage: { prompt_tokens: 2000, total_tokens: 2000 },
  },
  ":batchEmbedContents": {
    embeddings: vectors.map((values) => ({ values })),
    usageMetadata: { promptTokenCount: 2000 },
  },
}).map(([ending, reply]) => ({ ending, bytes: Buffer.from(JSON.stringify(reply)) }));

const EMPTY = Buffer.from("{}");

export function sideReply(url: string): Buffer {
  return REPLIES.find(({ ending }) => url.includes(ending))?.bytes ?? EMPTY;
}
