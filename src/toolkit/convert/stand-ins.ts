// A stored history may begin or end where no request can. It is fitted and judged as the request that would continue
// it, with stand-ins for the missing turns, and written without them.
import { callsOf, isSystem, type Part, type Turn, textPart, type UserTurn } from "../../conversation/turns.ts";

/** A private-use character keeps it apart from anything that a user wrote. */
export const STAND_IN = "\u{F8FF}stand-in";

/** The turn that has to come next: the results that the last calls still await, or else a message from the user. */
export function missingTurn(turns: readonly Turn[]): UserTurn | undefined {
  const position = turns.findLastIndex(({ role }) => role === "assistant");
  const later = turns.slice(position + 1).flatMap((turn) => (turn.role === "user" ? turn.parts : []));
  if (later.some(({ type }) => type !== "result")) return undefined;
  const answered = new Set(later.map((part) => part.type === "result" && part.callId));
  const open = callsOf(turns[position]?.parts ?? []).filter(({ id }) => !answered.has(id));
  if (open.length)
    return { role: "user", parts: open.map(({ id }) => ({ type: "result", callId: id, parts: [textPart(STAND_IN)] })) };
  return later.length ? undefined : { role: "user", parts: [textPart(STAND_IN)] };
}

export function withStandIns(turns: Turn[]): Turn[] {
  const next = missingTurn(turns);
  const whole = next ? [...turns, next] : turns;
  const start = turns.findIndex((turn) => !isSystem(turn));
  const first = turns[start];
  // Providers take a greeting from the assistant as the first turn, but not a call.
  const opensWithGreeting = first?.role === "assistant" && callsOf(first.parts).length === 0;
  return opensWithGreeting ? whole.toSpliced(start, 0, { role: "user", parts: [textPart(STAND_IN)] }) : whole;
}

export function withoutStandIns(turns: readonly Turn[]): Turn[] {
  const kept: Turn[] = [];
  for (const turn of turns) {
    if (turn.role !== "user" || !turn.parts.some(isStandIn)) kept.push(turn);
    else if (!turn.parts.every(isStandIn)) kept.push({ ...turn, parts: turn.parts.filter((part) => !isStandIn(part)) });
  }
  return kept;
}

function isStandIn(part: Part): boolean {
  const said = part.type === "result" ? part.parts[0] : part;
  return said?.type === "text" && said.text === STAND_IN;
}
