import type { Dialect } from "../catalog/dialects.ts";
import { invalidRequest } from "../conversation/errors.ts";
import type { ResultPart, Turn, UserTurn } from "../conversation/turns.ts";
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
  const open = new Map<string, OpenCall[]>();
  const uses = new Map<string, number>();

  const place = (result: ResultPart) => {
    const call = open.get(result.callId)?.shift();
    if (!call) throw invalidRequest("", `No tool call found for the tool result with id ${result.callId}.`);
    call.results.parts[call.position] = call.id === result.callId ? result : { ...result, callId: call.id };
  };

  for (const turn of turns) {
    if (turn.role === "assistant") {
      const results: UserTurn = { role: "user", parts: [] };
      let position = 0;
      const parts = turn.parts.map((part) => {
        if (part.type !== "call") return part;
        const repeat = uses.get(part.id) ?? 0;
        uses.set(part.id, repeat + 1);
        const call = { id: fitCallId(part.id, repeat, dialect), results, position: position++ };
        if (!open.get(part.id)?.push(call)) open.set(part.id, [call]);
        return call.id === part.id ? part : { ...part, id: call.id };
      });
      paired.push({ ...turn, parts });
      if (position > 0) paired.push(results);
    } else if (turn.role === "user" && turn.parts.some((part) => part.type === "result")) {
      for (const part of turn.parts) if (part.type === "result") place(part);
      const others = turn.parts.filter((part) => part.type !== "result");
      if (others.length) paired.push({ role: "user", parts: others });
    } else paired.push(turn);
  }

  for (const [id, calls] of open) {
    if (calls.length) throw invalidRequest("", `No tool output found for the tool call with id ${id}.`);
  }
  return paired;
}
