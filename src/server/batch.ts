// Work of one kind costs less when it is done together, while its code is still in the processor's cache. A batch is
// what one turn of the event loop has gathered, so nothing waits for a timer.
import type { Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";

let gathering: Promise<void> | undefined;
const corked: Writable[] = [];

/** Resolves at the same moment for all who ask in this turn, who then take each later step together. */
export function nextBatch(): Promise<void> {
  gathering ??= setImmediate().then(() => {
    gathering = undefined;
  });
  return gathering;
}

/** Holds what is written to the socket until the turn's reading is done. */
export function batchWrites(socket: Writable | null): void {
  if (!socket || socket.writableCorked) return;
  socket.cork();
  if (corked.push(socket) === 1) void nextBatch().then(uncorkAll);
}

function uncorkAll(): void {
  for (const socket of corked.splice(0)) socket.uncork();
}
