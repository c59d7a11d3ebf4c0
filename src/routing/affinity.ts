import { LRUCache } from "lru-cache";
import type { Channel, ServedModel } from "./served-model.ts";

/** The longest that most providers keep a prompt cache: after that, a conversation loses nothing by going home. */
const STAY_MS = 3_600_000;

/**
 * A conversation's own order of channels, by weighted rendezvous hashing. It needs no state, so every gateway agrees,
 * and when one channel goes, only that channel's conversations move.
 */
export function preferredOrder({ channels }: ServedModel, affinity: number): readonly Channel[] {
  if (channels.every((channel, index) => channel.rank !== channels[index - 1]?.rank)) return channels;
  const conversation = mix(mix(affinity | 0) ^ (affinity / 2 ** 32));
  const draw = ({ seed, weight }: Channel) => -Math.log(((mix(conversation ^ seed) >>> 0) + 0.5) / 2 ** 32) / weight;
  return channels.toSorted((a, b) => a.rank - b.rank || draw(a) - draw(b));
}

/** The finaliser of MurmurHash3. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}

/** Conversations that left their first channel. Their prompt caches and signatures now belong to the new one. */
export class Moves {
  readonly #channelIds = new LRUCache<string, string>({ max: 20_000, ttl: STAY_MS, ttlResolution: 0 });

  find(model: ServedModel, affinity: number): string | undefined {
    return this.#channelIds.size === 0 ? undefined : this.#channelIds.get(`${affinity} ${model.id}`);
  }

  settle(channel: Channel, affinity: number, isHome: boolean): void {
    if (!isHome) this.#channelIds.set(`${affinity} ${channel.model.id}`, channel.id);
    else if (this.#channelIds.size > 0) this.#channelIds.delete(`${affinity} ${channel.model.id}`);
  }
}
