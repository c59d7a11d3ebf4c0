// Another gateway's releases are not announced, and nor is a client that leaves.
const LOOK_AGAIN_MS = 200;

/** Requests that wait for other requests of their key to give budget back. */
export class WaitingRoom {
  readonly #waits = new Map<string, { promise: Promise<void>; end(): void; timer: NodeJS.Timeout }>();

  /** Resolves when it is worth looking again. */
  wait(keyId: string): Promise<void> {
    const existing = this.#waits.get(keyId);
    if (existing) return existing.promise;
    let end = () => {};
    const promise = new Promise<void>((resolve) => {
      end = resolve;
    });
    this.#waits.set(keyId, { promise, end, timer: setTimeout(() => this.wake(keyId), LOOK_AGAIN_MS) });
    return promise;
  }

  wake(keyId: string): void {
    const wait = this.#waits.get(keyId);
    if (!wait) return;
    this.#waits.delete(keyId);
    clearTimeout(wait.timer);
    wait.end();
  }
}
