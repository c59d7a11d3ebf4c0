import type { Dialect } from "../catalog/dialect.ts";
import { invalidRequest } from "../conversation/errors.ts";
import type { AssistantTurn, ResultPart, Turn, UserTurn } from "../conversation/turns.ts";
import { fitCallId } from "./names.ts";

interface OpenCall {
  /** The id as the provider will see it. */
  id: string;
  results: UserTurn;
  position: number;
}

/**
 * Puts the results of each assistant turn in one user turn straight after it, in the order of its calls, under ids
 * that the server takes. Throws a 400 that names the id of a call without a result, or of a result without a call.
 */
export function pairResults(turns: readonly Turn[], dialect: Dialect): Turn[] {
  const paired: Turn[] = [];
  // Some servers give the same id to several calls. Those are answered in order.
  const byId = new Map<string, { calls: OpenCall[]; answered: number }>();

  const place = (result: ResultPart) => {
    const sharing = byId.get(result.callId);
    const call = sharing?.calls[sharing.answered++];
    if (!call) throw invalidRequest("", `No tool call found for the tool result with id ${result.callId}.`);
    call.results.parts[call.position] = call.id === result.callId ? result : { ...result, callId: call.id };
  };

  const open = (turn: AssistantTurn) => {
    const results: UserTurn = { role: "user", parts: [] };
    let position = 0;
    const parts = turn.parts.map((part) => {
      if (part.type !== "call") return part;
      const sharing = byId.get(part.id) ?? { calls: [], answered: 0 };
      const call = { id: fitCallId(part.id, sharing.calls.length, dialect), results, position: position++ };
      sharing.calls.push(call);
      byId.set(part.id, sharing);
      return call.id === part.id ? part : { ...part, id: call.id };
    });
    paired.push({ ...turn, parts });
    if (position > 0) paired.push(results);
  };

  for (const turn of turns) {
    if (turn.role === "assistant") open(turn);
    else if (turn.role === "user" && turn.parts.some((part) => part.type === "result")) {
      for (const part of turn.parts) if (part.type === "result") place(part);
      const others = turn.parts.filter((part) => part.type !== "result");
      if (others.length) paired.push({ role: "user", parts: others });
    } else paired.push(turn);
  }

  for (const [id, { calls, answered }] of byId) {
    if (answered < calls.length) throw invalidRequest("", `No tool output found for the tool call with id ${id}.`);
  }
  return paired;
}
