import { createHash } from "node:crypto";
import type { Dialect } from "../catalog/dialect.ts";
import type { Turn } from "../conversation/turns.ts";

export function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}

/** A name that every provider takes, and that no other name maps to. */
export function safeName(name: string): string {
  const readable = name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_");
  return `${readable.slice(0, 55)}_${digest(name, 8)}`;
}

/** The same id always gets the same replacement. `repeat` counts the earlier calls that had this id. */
export function fitCallId(id: string, repeat: number, dialect: Dialect): string {
  return repeat === 0 && dialect.callId.test(id) ? id : digest(`${repeat}:${id}`, dialect.callIdLength);
}

/** The ids in a history that the server would refuse, with their replacements. */
export function refusedCallIds(turns: readonly Turn[], dialect: Dialect): Map<string, string> {
  const replacements = new Map<string, string>();
  for (const turn of turns) {
    if (turn.role !== "assistant") continue;
    for (const part of turn.parts) {
      if (part.type === "call" && !dialect.callId.test(part.id)) {
        replacements.set(part.id, fitCallId(part.id, 0, dialect));
      }
    }
  }
  return replacements;
}
