import { LRUCache } from "lru-cache";
import type { Prefixes } from "../conversation/fingerprint.ts";
import type { Turn } from "../conversation/turns.ts";

const MOST_CONVERSATIONS = 10_000;

/**
 * Remembers the histories whose signatures a provider found unbound. An agent that has compacted keeps sending the
 * turns it kept, and on pass-through no carrier tells of the edit, so each of its requests would be refused once.
 */
export class EditMemory {
  private readonly lastUnbound = new LRUCache<string, true>({ max: MOST_CONVERSATIONS });

  remember(owner: string, prefixes: Prefixes, turns: readonly Turn[]): void {
    this.lastUnbound.set(`${owner}:${prefixes.before(turns.findLastIndex(isSigned) + 1).value}`, true);
  }

  /** The positions of the turns that are known to be unbound. */
  recall(owner: string, prefixes: Prefixes, turns: readonly Turn[]): Set<number> | undefined {
    if (this.lastUnbound.size === 0) return undefined;
    const signed = turns.flatMap((turn, position) => (isSigned(turn) ? position : []));
    const last = signed.findLastIndex((at) => this.lastUnbound.get(`${owner}:${prefixes.before(at + 1).value}`));
    return last < 0 ? undefined : new Set(signed.slice(0, last + 1));
  }
}

function isSigned(turn: Turn): boolean {
  return turn.role === "assistant" && turn.parts.some((part) => part.native);
}
