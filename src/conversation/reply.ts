import type { AssistantPart } from "./turns.ts";
import type { Usage } from "./usage.ts";

export type FinishReason =
  | "stop"
  | "stop_sequence"
  | "tool_calls"
  | "length"
  | "context_full"
  /** The provider declined or cut off the answer. */
  | "filtered"
  /** The provider stopped part way, and goes on if it is asked to. */
  | "paused";

export interface Ending {
  reason: FinishReason;
  stopSequence?: string;
  /** The provider's words on why it filtered. */
  explanation?: string;
  /** What a paused provider wants back in order to go on. */
  resumeToken?: string;
  /** The provider's own finish reason says that the output is unusable. Only a client of its format can tell. */
  failure?: string;
}

export interface Reply extends Ending {
  parts: AssistantPart[];
  usage: Usage;
}

/**
 * Hears a reply as it arrives. One part is open at a time: `open` shows what is known of it, `delta` gives its text
 * or a call's input piece by piece, and `close` gives the whole part.
 */
export interface ReplyListener {
  open(part: AssistantPart): void;
  delta(text: string): void;
  close(part: AssistantPart): void;
}

/** Stands between a provider and a listener, to undo on the way back what was done to the request. */
export type ReplyStage = (next: ReplyListener) => ReplyListener;

/** The text that a part's deltas add up to. */
export function streamedText(part: AssistantPart): string {
  if (part.type === "call") return part.input;
  return "text" in part ? part.text : "";
}

/** Tells a listener of a part that is already complete. */
export function announce(part: AssistantPart, listener: ReplyListener): void {
  listener.open(part);
  const text = streamedText(part);
  if (text) listener.delta(text);
  listener.close(part);
}
