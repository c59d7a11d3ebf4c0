// Token counts without a tokenizer: for limits before a call, and for charges when a provider reports none.
import { stringifyJson } from "./json.ts";
import { streamedText } from "./reply.ts";
import type { ClientRequest, Request } from "./request.ts";
import type { AssistantPart, FoundToolPart, MediaKind, MediaPart, Part } from "./turns.ts";

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_TURN = 4;
const TYPICAL_MEDIA_TOKENS: Record<MediaKind, number> = { image: 1000, document: 3000, audio: 2000, video: 10_000 };

export function estimateInput({ turns, tools }: Pick<Request, "turns" | "tools">): number {
  let tokens = tools.length ? tokensIn(stringifyJson(tools)) : 0;
  for (const turn of turns) tokens += TOKENS_PER_TURN + estimateParts(turn.parts);
  return tokens;
}

export function estimateOutput(parts: readonly AssistantPart[]): number {
  return parts.reduce((tokens, part) => tokens + tokensIn(streamedText(part)), 0);
}

function estimateParts(parts: readonly (Part | FoundToolPart)[]): number {
  let tokens = 0;
  for (const part of parts) {
    if (part.type === "result") tokens += estimateParts(part.parts);
    else if (part.type === "media") tokens += TYPICAL_MEDIA_TOKENS[part.kind];
    else if (part.type !== "found_tool") tokens += tokensIn(streamedText(part));
  }
  return tokens;
}

function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

/** What a provider puts around a request: role markers, and its instructions on how to use tools. */
const FRAMING_TOKENS = { plain: 256, withTools: 1024, withOwnTools: 8192 };
const MOST_IMAGE_TOKENS = 8192;
const HOSTED_TOOL_FIELDS = /^(?:tools|mcp_servers|container)/;
/** Inline text and sound take at least a byte for each token. */
const BOUNDED_BY_SIZE = /^(?:text|audio)\/|^application\/(?:json|xml)/;

/**
 * The most input tokens that a request of this many bytes can be billed for, since no token is shorter than a byte.
 * Infinite where the size does not tell: a link, an uploaded file or a compressed document can fill the window.
 */
export function mostInput(request: ClientRequest, bytes: number, imageTokens = MOST_IMAGE_TOKENS): number {
  let tokens = bytes + framingOf(request);
  for (const { kind, source } of mediaOf(request)) {
    const isInline = source.type === "base64";
    if (kind === "image") tokens += imageTokens - (isInline ? source.data.length : 0);
    else if (!isInline || !BOUNDED_BY_SIZE.test(source.mediaType)) return Number.POSITIVE_INFINITY;
  }
  return tokens;
}

function framingOf({ tools, webSearch, obstacle, settings }: ClientRequest): number {
  const hasHostedTool = webSearch || HOSTED_TOOL_FIELDS.test(obstacle?.details.param ?? "");
  if (hasHostedTool || tools.some((tool) => tool.type === "function" && tool.builtIn)) {
    return FRAMING_TOKENS.withOwnTools;
  }
  return tools.length || settings.output ? FRAMING_TOKENS.withTools : FRAMING_TOKENS.plain;
}

export function mediaOf({ turns }: Pick<Request, "turns">): MediaPart[] {
  const media: MediaPart[] = [];
  for (const turn of turns) {
    for (const part of turn.parts) {
      if (part.type === "media") media.push(part);
      else if (part.type === "result") for (const inner of part.parts) if (inner.type === "media") media.push(inner);
    }
  }
  return media;
}
