import { setImmediate } from "node:timers/promises";

let gathering: Promise<void> | undefined;

/**
 * Resolves at the end of this turn of the event loop, at the same moment for all who ask. Requests that arrived
 * together then take each step together, while its code is still in the processor's cache.
 */
export function nextBatch(): Promise<void> {
  gathering ??= setImmediate().then(() => {
    gathering = undefined;
  });
  return gathering;
}
