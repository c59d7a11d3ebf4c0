// Fits what is inside each turn: reasoning, media and tool results.
import { unsupported } from "../conversation/errors.ts";
import {
  type AssistantPart,
  type MediaPart,
  type ResultPart,
  type TextPart,
  type Turn,
  textOf,
  textPart,
  type UserPart,
} from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";

const TEXT_TYPES = /^text\/|^application\/(?:json|xml)/;

export function fitContent(turn: Turn, fitting: Fitting): Turn {
  if (turn.role === "assistant") return { ...turn, parts: ownParts(turn.parts, fitting) };
  return turn.role === "user" ? { role: "user", parts: fitInput(turn.parts, fitting) } : turn;
}

/** Reasoning returns only to the vendor that signed it. */
function ownParts(parts: AssistantPart[], { target, adjustments }: Fitting): AssistantPart[] {
  const own: AssistantPart[] = [];
  for (const part of parts) {
    const isOwn = part.native?.origin === target.origin;
    if (part.type === "media" && target.dialect.format !== "gemini")
      adjustments.recovery("history", "a generated image left out");
    else if (isOwn) own.push(part);
    else if (part.type === "reasoning") adjustments.recovery("reasoning", "another model's left out of the history");
    else if (part.type === "opaque" || part.type === "search")
      adjustments.recovery("history", "another provider's own blocks left out");
    else own.push(part.native ? { ...part, native: undefined } : part);
  }
  return own;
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
  if (result.isError && !textOf(parts).trim()) parts = [textPart("Error"), ...parts];
  else if (result.isError && !dialect.errorResults) {
    const first = parts.findIndex((part) => part.type === "text");
    parts = parts.map((part, index) =>
      index === first && part.type === "text" ? { ...part, text: withErrorLabel(part.text) } : part,
    );
  }
  return { ...result, parts };
}

function withErrorLabel(text: string): string {
  return /^error\b/i.test(text) ? text : `Error: ${text}`;
}

/** The gateway never fetches a link, so what the provider will not fetch is refused. */
function fitMedia(part: MediaPart, { target: { dialect, traits }, adjustments }: Fitting): MediaPart | TextPart {
  const { kind, source } = part;
  if (source.type === "base64" && TEXT_TYPES.test(source.mediaType) && dialect.format !== "gemini") {
    return { type: "text", text: Buffer.from(source.data, "base64").toString(), cache: part.cache };
  }
  const sources = dialect.media[kind];
  if (!sources || !traits.media.includes(kind))
    throw unsupported(kind, `this model takes no ${kind} input. Remove it, or use a model that does.`);
  if (source.type === "file" && (source.vendor !== dialect.vendor || !sources.includes("file"))) {
    throw unsupported(
      "file_id",
      `this model cannot reach the file ${source.id}, which another provider holds. Send the data inline.`,
    );
  }
  if (!sources.includes(source.type))
    throw unsupported(kind, `this provider does not fetch ${kind} links. Send the data inline, as base64.`);
  if (
    dialect.format === "messages" &&
    kind === "document" &&
    source.type === "base64" &&
    source.mediaType !== "application/pdf"
  ) {
    throw unsupported(
      kind,
      `this model reads PDF and text documents, not ${source.mediaType}. Convert the file first.`,
    );
  }
  if (part.detail && part.detail !== "auto" && dialect.strictTurns) adjustments.leftOut("image.detail");
  return part;
}
