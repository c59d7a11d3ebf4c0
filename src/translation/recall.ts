import { LRUCache } from "lru-cache";
import { type Carrier, carrierOf, type Provenance } from "../conversation/carrier.ts";
import type { Prefixes } from "../conversation/fingerprint.ts";
import { stringifyJson } from "../conversation/json.ts";
import { restoreTurn } from "../conversation/restore.ts";
import type { AssistantPart, AssistantTurn, Turn } from "../conversation/turns.ts";
import { EditMemory } from "./edits.ts";

const MOST_CHARACTERS = 16 * 1024 * 1024;
const MOST_TURNS = 50_000;

/** Remembers recent reasoning, in memory only, for the clients that do not send it back. */
export class ReasoningMemory {
  readonly edits = new EditMemory();
  private readonly carriers = new LRUCache<string, Carrier>({ max: MOST_TURNS, maxSize: MOST_CHARACTERS });

  /** `owner` keeps one key's reasoning from another. */
  remember(owner: string, prefixes: Prefixes, position: number, parts: AssistantPart[], provenance: Provenance): void {
    const carrier = carrierOf(parts, provenance);
    const print = prefixes.before(position).addTurn({ role: "assistant", parts }).value;
    this.carriers.set(`${owner}:${print}`, carrier, { size: stringifyJson(carrier).length });
  }

  /** The turns with their reasoning put back, or the same list where none was missing and remembered. */
  recall(owner: string, prefixes: Prefixes, turns: Turn[]): Turn[] {
    let recalled = turns;
    if (this.carriers.size === 0) return turns;
    for (const [position, turn] of turns.entries()) {
      if (turn.role !== "assistant" || turn.parts.some((part) => part.native)) continue;
      const carrier = this.carriers.get(`${owner}:${prefixes.before(position + 1).value}`);
      if (!carrier) continue;
      const restored: AssistantTurn = { binding: undefined, ...turn };
      restoreTurn(restored, [carrier]);
      if (recalled === turns) recalled = [...turns];
      recalled[position] = restored;
    }
    return recalled;
  }
}

/** At most how many bytes `recall` has added to the turns that the client sent. */
export function recalledBytes(given: readonly Turn[], recalled = given): number {
  const restored = recalled.filter((turn, position) => turn !== given[position]);
  return restored.length ? Buffer.byteLength(stringifyJson(restored)) : 0;
}
