import type { JsonObject } from "./json.ts";

/** What a provider needs back with a part, such as a signature. It returns only to its origin. */
export interface Native {
  /** The format and vendor that issued it, such as `messages:anthropic`. */
  origin: string;
  data: JsonObject;
}

/** Asks the provider to cache the prompt up to and including the marked part or tool. */
export interface CacheMark {
  ttl?: "5m" | "1h";
  /** One of OpenAI's hints, which may be any in number and order. Anthropic's rules for marks bind only the others. */
  advisory?: boolean;
}

/** A web page behind a stretch of text. The offsets count UTF-16 units within the text's own part. */
export interface Citation {
  url: string;
  title: string;
  start: number;
  end: number;
  quote?: string;
}

export interface TextPart {
  type: "text";
  text: string;
  citations?: Citation[];
  /** OpenAI's label that tells a remark on the way from the final answer. */
  phase?: string;
  native?: Native;
  cache?: CacheMark;
}

export type MediaKind = "image" | "document" | "audio" | "video";

export type MediaSource =
  | { type: "base64"; mediaType: string; data: string }
  | { type: "url"; url: string; mediaType?: string }
  /** A file uploaded to the vendor whose API issued the id. */
  | { type: "file"; vendor: string; id: string };

export interface MediaPart {
  type: "media";
  kind: MediaKind;
  source: MediaSource;
  name?: string;
  detail?: string;
  native?: Native;
  cache?: CacheMark;
}

export interface RefusalPart {
  type: "refusal";
  text: string;
  native?: Native;
}

export interface ReasoningPart {
  type: "reasoning";
  /** What people may read. Empty where the provider shows nothing. */
  text: string;
  native?: Native;
}

export interface CallPart {
  type: "call";
  id: string;
  name: string;
  namespace?: string;
  /** JSON text, kept as text so that numbers and key order survive. Any text, for a freeform tool. */
  input: string;
  freeform?: boolean;
  native?: Native;
  cache?: CacheMark;
}

/** A web search that the provider ran by itself. */
export interface SearchPart {
  type: "search";
  query: string;
  sources: { url: string; title: string }[];
  native?: Native;
}

/** A block that means something only to the provider that made it. */
interface OpaquePart {
  type: "opaque";
  native: Native;
}

/** A tool that a tool search found, and that the model may call from here on. */
export interface FoundToolPart {
  type: "found_tool";
  name: string;
  namespace?: string;
}

export interface ResultPart {
  type: "result";
  callId: string;
  parts: (TextPart | MediaPart | FoundToolPart)[];
  isError?: boolean;
  cache?: CacheMark;
}

export type UserPart = TextPart | MediaPart | ResultPart;
export type AssistantPart = TextPart | RefusalPart | ReasoningPart | CallPart | SearchPart | MediaPart | OpaquePart;

export interface SystemTurn {
  role: "system" | "developer";
  parts: TextPart[];
}

export interface UserTurn {
  role: "user";
  parts: UserPart[];
}

export interface AssistantTurn {
  role: "assistant";
  parts: AssistantPart[];
  /** What preceded the turn when its provider signed it. */
  binding?: Binding;
}

/** Lets the gateway see that a history was edited before a provider refuses it. */
export interface Binding {
  /** The fingerprint of the tools and turns before this one. */
  prefix: number;
  /** The position of the signed turn before this one, or -1. */
  lastSigned: number;
}

export type Turn = SystemTurn | UserTurn | AssistantTurn;
export type Part = Turn["parts"][number];

export function isSystem(turn: Turn): turn is SystemTurn {
  return turn.role === "system" || turn.role === "developer";
}

export function textPart(text: string): TextPart {
  return { type: "text", text };
}

export function textOf(parts: readonly (Part | FoundToolPart)[], separator = ""): string {
  let text: string | undefined;
  for (const part of parts) {
    if (part.type === "text") text = text === undefined ? part.text : text + separator + part.text;
  }
  return text ?? "";
}

export function callsOf(parts: readonly Part[]): CallPart[] {
  return parts.filter((part) => part.type === "call");
}

/** The last turn if it is the assistant's, or else a new one: formats that list items or chunks split one turn into many. */
export function assistantTurnOf(turns: Turn[]): AssistantTurn {
  const last = turns.at(-1);
  const turn: AssistantTurn = last?.role === "assistant" ? last : { role: "assistant", parts: [] };
  if (turn !== last) turns.push(turn);
  return turn;
}
