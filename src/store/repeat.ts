/** Housekeeping that runs now and then, never twice at once, and keeps no process alive. */
export class Repeater {
  readonly #timer: NodeJS.Timeout;
  #running?: Promise<void>;

  constructor(everyMs: number, task: () => Promise<unknown>, onError: (error: unknown) => void) {
    const run = async () => {
      await task().catch(onError);
      this.#running = undefined;
    };
    this.#timer = setInterval(() => {
      this.#running ??= run();
    }, everyMs).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#running;
  }
}

/** Lets callers share runs of a task. Each caller gets a run that starts after its call. */
export function shared(task: () => Promise<void>): () => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= last.then(() => {
      next = undefined;
      return task();
    });
    last = next.catch(() => {});
    return next;
  };
}
