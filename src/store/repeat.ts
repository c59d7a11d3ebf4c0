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
