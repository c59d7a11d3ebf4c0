// What one server's version of a format accepts, whatever the model.
import type { Format } from "../conversation/format.ts";
import type { MediaKind, MediaSource } from "../conversation/turns.ts";

/** The settings that tune an answer without changing its meaning. */
export const KNOBS = [
  "temperature",
  "topP",
  "topK",
  "seed",
  "frequencyPenalty",
  "presencePenalty",
  "verbosity",
  "serviceTier",
  "user",
  "cacheKey",
] as const;

export type Knob = (typeof KNOBS)[number];

export interface Dialect {
  format: Format;
  /** Whose signatures and file ids the server understands. Absent where that differs from one server to the next. */
  vendor?: string;
  knobs: readonly Knob[];
  maxTemperature: number;
  maxStopSequences: number;
  minOutputTokens: number;
  /** The largest seed, where it has fewer than 64 bits. */
  maxSeed?: number;
  /** The output limit to send when the server needs one and neither the client nor the catalog has it. */
  requiredOutputLimit?: number;
  /** Takes reasoning as a number of tokens. A `strict` budget must fit the output limit, and rules out a forced tool. */
  budgets?: "strict" | "loose";
  /** Can be asked to drop the reasoning that an edited history has unbound. */
  dropsUnbound?: boolean;
  /** A tool choice can list the tools to choose from. */
  toolSubsets?: boolean;
  /** Can be told to make one call at a time. */
  serialCalls?: boolean;
  toolName: RegExp;
  callId: RegExp;
  /** The length of the ids made to replace those that do not fit. */
  callIdLength: number;
  freeformTools?: boolean;
  deferredTools?: boolean;
  /** Which subset of JSON Schema the server enforces. */
  schemas: "openai" | "anthropic" | "any" | "none";
  /** How JSON output without a schema is had. */
  jsonMode: "native" | "needs_mention" | "none";
  media: Partial<Record<MediaKind, readonly MediaSource["type"][]>>;
  resultMedia?: boolean;
  /** A tool's result can be marked as an error. */
  errorResults?: boolean;
  laterSystem: "anywhere" | "after_user" | "never";
  developerRole?: boolean;
  /** The conversation must open with the user, and no text may be blank. */
  strictTurns?: boolean;
  /** A final assistant turn is continued, not answered. */
  prefills?: boolean;
  webSearch?: readonly ("maxUses" | "allowedDomains" | "blockedDomains" | "location")[];
  /** Combines its search with function tools only when asked to put the search's own calls in the reply. */
  showsHostedCalls?: boolean;
  /** `marks`: nothing is cached unless marked. `prefix`: the same, and one top-level mark covers the whole prompt. */
  caching?: "marks" | "prefix" | "breakpoints";
  /** Refuses Anthropic's `cache_control`, which clients also write in OpenAI's formats. */
  noCacheControl?: boolean;
  chat?: ChatDialect;
}

export interface ChatDialect {
  outputLimit: "max_tokens" | "max_completion_tokens";
  reasoningSwitch: "effort" | "thinking" | "object";
  /** An assistant message must have `reasoning_content` if it makes calls, or if the request has tools. */
  needsReasoningEcho?: boolean;
  /** Reports usage unasked, and refuses `stream_options`. */
  noStreamOptions?: boolean;
  /** The only members that an assistant message may have, where the server refuses others. */
  messageFields?: readonly string[];
  /** The server may leave reasoning at the start of the text, inside `<think>` tags. */
  thinkTags?: boolean;
}
