import { LRUCache } from "lru-cache";
import { type Carrier, carrierOf, type Provenance } from "../conversation/carrier.ts";
import type { Prefixes } from "../conversation/fingerprint.ts";
import { stringifyJson } from "../conversation/json.ts";
import { restoreTurn } from "../conversation/restore.ts";
import type { AssistantPart, AssistantTurn, Turn } from "../conversation/turns.ts";
import { EditMemory } from "./edits.ts";

const MOST_BYTES = 16 * 1024 * 1024;
const MOST_TURNS = 50_000;

interface Recalled {
  /** With their reasoning put back. The list that was given, where none was missing and remembered. */
  turns: Turn[];
  /** At least the size of what was put back. */
  addedBytes: number;
}

/** Remembers recent reasoning, in memory only, for the clients that do not send it back. */
export class ReasoningMemory {
  readonly edits = new EditMemory();
  private readonly carriers = new LRUCache<string, { carrier: Carrier; bytes: number }>({
    max: MOST_TURNS,
    maxSize: MOST_BYTES,
  });

  /** `owner` keeps one key's reasoning from another. */
  remember(owner: string, prefixes: Prefixes, position: number, parts: AssistantPart[], provenance: Provenance): void {
    const carrier = carrierOf(parts, provenance);
    const print = prefixes.before(position).addTurn({ role: "assistant", parts }).value;
    const bytes = Buffer.byteLength(stringifyJson(carrier));
    this.carriers.set(`${owner}:${print}`, { carrier, bytes }, { size: bytes });
  }

  recall(owner: string, prefixes: Prefixes, turns: Turn[]): Recalled {
    const recalled = { turns, addedBytes: 0 };
    if (this.carriers.size === 0) return recalled;
    for (const [position, turn] of turns.entries()) {
      if (turn.role !== "assistant" || turn.parts.some((part) => part.native)) continue;
      const known = this.carriers.get(`${owner}:${prefixes.before(position + 1).value}`);
      if (!known) continue;
      const restored: AssistantTurn = { binding: undefined, ...turn };
      restoreTurn(restored, [known.carrier]);
      if (recalled.turns === turns) recalled.turns = [...turns];
      recalled.turns[position] = restored;
      recalled.addedBytes += known.bytes;
    }
    return recalled;
  }
}
