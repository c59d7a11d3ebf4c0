// Work of one kind costs less when it is done together, while its code is still in the processor's cache.
import type { Writable } from "node:stream";
import { gather } from "../store/gather.ts";

let size = 0;
let gathering: Promise<void> | undefined;
const corked: Writable[] = [];

/** Resolves at the same moment for all in the batch, who then take each later step together. */
export function joinBatch(): Promise<void> {
  size++;
  gathering ??= gather(() => size).then(() => {
    size = 0;
    gathering = undefined;
  });
  return gathering;
}

/** Holds what is written to the socket until this turn of the event loop has done its reading. */
export function batchWrites(socket: Writable | null): void {
  if (!socket || socket.writableCorked) return;
  socket.cork();
  if (corked.push(socket) === 1) setImmediate(uncorkAll);
}

function uncorkAll(): void {
  for (const socket of corked.splice(0)) socket.uncork();
}
