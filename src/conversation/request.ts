import type { Adjustment } from "./adjustments.ts";
import type { GatewayError } from "./errors.ts";
import type { Format } from "./format.ts";
import type { ExactNumber, JsonObject } from "./json.ts";
import type { CacheMark, Turn } from "./turns.ts";

export const EFFORTS = ["minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface Reasoning {
  /** Absent where the client leaves it to the model. */
  mode?: "on" | "off";
  effort?: Effort;
  budget?: number;
  /** Whether the client wants to read the reasoning. */
  show?: boolean;
  /** Asks a prefix-bound model to drop reasoning that no longer fits the history, where it would refuse. */
  dropUnbound?: boolean;
}

interface DeclaredTool {
  name: string;
  namespace?: string;
  description?: string;
  /** Hidden from the model until a tool search finds it. */
  deferred?: boolean;
  cache?: CacheMark;
}

export interface FunctionTool extends DeclaredTool {
  type: "function";
  parameters?: JsonObject;
  strict?: boolean;
  /** The client declared one of its format's built-in tools, and expects calls in that tool's own shape. */
  builtIn?: string;
}

/** A tool whose input is any text. */
export interface FreeformTool extends DeclaredTool {
  type: "freeform";
  grammar?: { syntax: string; definition: string };
}

export type Tool = FunctionTool | FreeformTool;

export interface WebSearch {
  maxUses?: number;
  allowedDomains?: string[];
  blockedDomains?: string[];
  location?: { city?: string; region?: string; country?: string; timezone?: string };
}

export interface ToolName {
  name: string;
  namespace?: string;
}

export function toolKey({ name, namespace }: ToolName): string {
  return namespace ? `${namespace}\n${name}` : name;
}

export interface ToolChoice {
  mode: "auto" | "none" | "required";
  /** Limits the choice. One name with `required` forces that tool. */
  among?: ToolName[];
}

export type Output =
  { type: "json" } | { type: "schema"; schema: JsonObject; strict: boolean; name?: string; description?: string };

/** Everything in a request apart from its turns and tools. */
export interface Settings {
  maxOutputTokens?: number;
  temperature?: number;
  topP?: number;
  topK?: number;
  seed?: number | ExactNumber;
  frequencyPenalty?: number;
  presencePenalty?: number;
  stop?: string[];
  reasoning?: Reasoning;
  toolChoice?: ToolChoice;
  parallelToolCalls?: boolean;
  output?: Output;
  verbosity?: string;
  /** Only a tier other than the standard one. */
  serviceTier?: string;
  user?: string;
  /** Groups requests that share a prefix. */
  cacheKey?: string;
  /** Asks for the whole prompt to be cached, without saying where it ends. */
  cache?: CacheMark;
  /** Nothing is to be cached but what is marked. */
  cacheMarkedOnly?: boolean;
}

/** A request in no vendor's format. */
export interface Request {
  model: string;
  stream: boolean;
  turns: Turn[];
  tools: Tool[];
  webSearch?: WebSearch;
  settings: Settings;
  /** Asks the provider to go on with a reply that it paused. */
  resumeToken?: string;
}

/** A request as a client sent it, with what only a provider of the client's own format can honour. */
export interface ClientRequest extends Request {
  format: Format;
  body: JsonObject;
  /** What translation leaves out. */
  hints: Adjustment[];
  /** Why translation would change the answer's meaning. */
  obstacle?: GatewayError;
  /** How many answers are asked for, and billed. */
  candidates: number;
  /** Models that a hosted tool would consult. */
  sideModels: string[];
  /** The history holds something that this gateway wrote and no provider can read. */
  translatedHistory: boolean;
}
