// Fits what is inside each turn: reasoning, media and tool results.
import type { Target } from "../catalog/target.ts";
import {
  type AssistantPart,
  type ResultPart,
  type Turn,
  textOf,
  textPart,
  type UserPart,
} from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";
import { fitMedia } from "./media.ts";

export function fitContent(turn: Turn, fitting: Fitting): Turn {
  if (turn.role === "assistant") return { ...turn, parts: ownParts(turn.parts, fitting) };
  return turn.role === "user" ? { role: "user", parts: fitInput(turn.parts, fitting) } : turn;
}

/** Reasoning returns only to the vendor that signed it. */
function ownParts(parts: AssistantPart[], { target, adjustments }: Fitting): AssistantPart[] {
  const own: AssistantPart[] = [];
  for (const part of parts) {
    const isOwn = part.native?.origin === target.origin;
    if (part.type === "media" && target.dialect.format !== "gemini") {
      adjustments.recovery("history", "a generated image left out");
    } else if (isOwn && isCutThinking(part, target)) adjustments.recovery("reasoning", "unfinished thinking left out");
    else if (isOwn) own.push(part);
    else if (part.type === "reasoning") adjustments.foreignReasoning();
    else if (part.type === "opaque" || part.type === "search") {
      adjustments.recovery("history", "another provider's own blocks left out");
    } else own.push(part.native ? { ...part, native: undefined } : part);
  }
  return own;
}

/** The output limit can end Claude's thinking before its signature, without which it is refused. */
function isCutThinking({ type, native }: AssistantPart, { dialect, traits }: Target): boolean {
  const needsSignature = type === "reasoning" && dialect.format === "messages" && traits.vendor === "anthropic";
  return needsSignature && !native?.data.signature && !native?.data.redacted;
}

function fitInput(parts: UserPart[], fitting: Fitting): UserPart[] {
  const fitted: UserPart[] = [];
  const attachments: UserPart[] = [];
  for (const part of parts) {
    if (part.type === "result") fitted.push(fitResult(part, attachments, fitting));
    else fitted.push(part.type === "media" ? fitMedia(part, fitting) : part);
  }
  return attachments.length ? fitted.concat(attachments) : fitted;
}

/** Media that a result cannot hold goes to `attachments`, which follow all of the turn's results. */
function fitResult(result: ResultPart, attachments: UserPart[], fitting: Fitting): ResultPart {
  const { dialect, traits } = fitting.target;
  if (!result.isError && result.parts.every((part) => part.type === "text")) return result;
  let parts = result.parts.map((part) => (part.type === "media" ? fitMedia(part, fitting) : part));
  const media = parts.filter((part) => part.type === "media");
  const isLinked = dialect.format === "gemini" && media.some(({ source }) => source.type !== "base64");
  if (media.length && (!dialect.resultMedia || traits.quirks.noResultMedia || isLinked)) {
    attachments.push(textPart(`Attached to the result of tool call ${result.callId}:`));
    for (const part of media) attachments.push(part);
    parts = parts.filter((part) => part.type !== "media");
    if (!textOf(parts).trim()) parts = [textPart("The result is attached below.")];
  }
  return { ...result, parts: result.isError ? labelError(parts, dialect.errorResults) : parts };
}

/** An error never goes without text, and says that it is one where the format has no mark for that. */
function labelError(parts: ResultPart["parts"], isMarked = false): ResultPart["parts"] {
  if (!textOf(parts).trim()) return [textPart("Error"), ...parts];
  const position = parts.findIndex((part) => part.type === "text");
  const first = parts[position];
  if (isMarked || first?.type !== "text" || /^error\b/i.test(first.text)) return parts;
  return parts.with(position, { ...first, text: `Error: ${first.text}` });
}
