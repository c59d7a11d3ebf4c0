// Fits the order and roles of the turns. Each decision rests on a turn and its neighbours alone, so a history that
// only grows is translated into one that only grows.

import { unsupported } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { mapSome } from "../conversation/map-some.ts";
import type { Request } from "../conversation/request.ts";
import {
  type FoundToolPart,
  isSystem,
  type Part,
  type SystemTurn,
  type Turn,
  textOf,
  textPart,
} from "../conversation/turns.ts";
import { fitContent } from "./content.ts";
import type { Fitting } from "./fitting.ts";
import { pairResults } from "./pairing.ts";

export function fitHistory(request: Request, clientFormat: Format, fitting: Fitting): Request {
  const { dialect } = fitting.target;
  let turns = pairResults(request.turns, dialect).map((turn) => fitContent(turn, fitting));
  if (dialect.strictTurns) turns = mapSome(turns, (turn) => withoutBlanks(turn, fitting));
  turns = placeSystemTurns(turns, fitting);
  if (dialect.strictTurns) turns = openWithUser(mergeNeighbours(turns), fitting);
  return { ...request, turns: fitFinalTurn(turns, clientFormat, fitting) };
}

function withoutBlanks(turn: Turn, { adjustments }: Fitting): Turn | undefined {
  if (turn.role === "user") {
    const parts = joinBlanks(turn.parts).map((part) =>
      part.type === "result" ? { ...part, parts: joinBlanks(part.parts) } : part,
    );
    if (parts.length === 0) adjustments.recovery("history", "an empty user message filled in");
    return { role: "user", parts: parts.length ? parts : [textPart("(empty)")] };
  }
  const kept = withBlanksJoined(turn);
  return kept.parts.length ? kept : undefined;
}

function withBlanksJoined<T extends Turn>(turn: T): T {
  return { ...turn, parts: joinBlanks<Part>(turn.parts) };
}

/** Blank text joins the text before it, or else goes. One that carries a signature stays. */
function joinBlanks<T extends Part | FoundToolPart>(parts: T[]): T[] {
  const isBlank = (part: Part | FoundToolPart) => part.type === "text" && !part.native && !/\S/.test(part.text);
  if (!parts.some(isBlank)) return parts;
  const kept: T[] = [];
  for (const part of parts) {
    const last = kept.at(-1);
    if (!isBlank(part)) kept.push(part);
    else if (last?.type === "text" && part.type === "text") {
      kept[kept.length - 1] = { ...last, text: last.text + part.text, cache: part.cache ?? last.cache };
    }
  }
  return kept;
}

/** Only the leading system turns become the system prompt. Hoisting a later one would rewrite the cached prefix. */
function placeSystemTurns(turns: Turn[], { target: { dialect, traits } }: Fitting): Turn[] {
  const rule = traits.quirks.noLaterSystem && dialect.strictTurns ? "never" : dialect.laterSystem;
  const placed: Turn[] = [];
  for (const [index, turn] of turns.entries()) {
    if (!isSystem(turn)) {
      placed.push(turn);
      continue;
    }
    const last = placed.at(-1);
    if (rule === "anywhere") placed.push(dialect.developerRole ? turn : { ...turn, role: "system" });
    else if (last && isSystem(last)) for (const part of turn.parts) last.parts.push(part);
    else if (!last || (rule === "after_user" && liesBetweenUserAndAnswer(turns, index))) {
      placed.push({ role: "system", parts: [...turn.parts] });
    } else placed.push(asUserTurn(turn));
  }
  return placed;
}

function liesBetweenUserAndAnswer(turns: Turn[], index: number): boolean {
  if (turns[index - 1]?.role !== "user") return false;
  let next = index + 1;
  while (turns[next]?.role === "system" || turns[next]?.role === "developer") next++;
  return turns[next]?.role !== "user";
}

function asUserTurn({ parts }: SystemTurn): Turn {
  const cache = parts.findLast((part) => part.cache)?.cache;
  return { role: "user", parts: [{ type: "text", text: `<system>\n${textOf(parts, "\n\n")}\n</system>`, cache }] };
}

/** The turns here are this pass's own copies, so they can be added to. */
function mergeNeighbours(turns: Turn[]): Turn[] {
  const merged: Turn[] = [];
  for (const turn of turns) {
    const last = merged.at(-1);
    if (last?.role === "user" && turn.role === "user") for (const part of turn.parts) last.parts.push(part);
    else if (last?.role === "assistant" && turn.role === "assistant") {
      for (const part of turn.parts) last.parts.push(part);
    } else merged.push(turn);
  }
  return merged;
}

function openWithUser(turns: Turn[], { adjustments }: Fitting): Turn[] {
  const position = turns[0] && isSystem(turns[0]) ? 1 : 0;
  if (turns[position]?.role === "user") return turns;
  adjustments.recovery("history", "a user message added, as the model needs one first");
  return turns.toSpliced(position, 0, { role: "user", parts: [textPart("Begin.")] });
}

/** A history that ends with the assistant asks for that text to be continued, except on Responses. */
function fitFinalTurn(
  turns: Turn[],
  clientFormat: Format,
  { target: { dialect, traits }, adjustments }: Fitting,
): Turn[] {
  const last = turns.at(-1);
  if (last?.role !== "assistant") return turns;
  if (!dialect.prefills) {
    if (clientFormat === "messages") {
      adjustments.hint("messages", "the final assistant message is answered, not continued");
    }
    return turns;
  }
  if (clientFormat === "responses") {
    adjustments.recovery("history", "a user message added, as the model needs one last");
    return [...turns, { role: "user", parts: [textPart("Continue.")] }];
  }
  if (traits.quirks.noPrefill) {
    throw unsupported(
      "messages",
      "this model cannot continue a final assistant message. End the conversation with the user.",
    );
  }
  const end = last.parts.at(-1);
  if (end?.type !== "text" || end.text === end.text.trimEnd()) return turns;
  adjustments.recovery("history", "white space removed from the end of the final assistant message");
  return turns.with(-1, { ...last, parts: last.parts.with(-1, { ...end, text: end.text.trimEnd() }) });
}
