import { setImmediate as endOfTurn } from "node:timers/promises";

const MOST_TURNS = 4;

/**
 * Waits for a batch to fill: to the end of this turn of the event loop, and through a few more while each adds to it.
 * No timer is involved, so work that comes alone does not wait.
 */
export async function gather(sizeOf: () => number): Promise<void> {
  let sizeBefore = 0;
  for (let turn = 0; turn < MOST_TURNS && sizeOf() > sizeBefore; turn++) {
    sizeBefore = sizeOf();
    await endOfTurn();
  }
}
