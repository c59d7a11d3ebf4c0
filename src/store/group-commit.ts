import { DatabaseOutage } from "../conversation/errors.ts";
import type { Engine } from "./engine.ts";
import { gather } from "./gather.ts";
import { type Write, WritePlanner } from "./writes.ts";

interface Caller {
  writes: readonly Write[];
  resolve(): void;
  reject(error: unknown): void;
}

/** The database is working, but will not take these writes. Repeating them cannot help. */
export class RefusedWrite extends Error {
  override name = "RefusedWrite";

  constructor(cause: unknown) {
    super(`The database refused a write: ${cause instanceof Error ? cause.message : cause}`, { cause });
  }
}

/** Puts the writes that come together into one transaction. */
export class GroupCommit {
  readonly #engine: Engine;
  readonly #planner: WritePlanner;
  readonly #waiting: Caller[] = [];
  #isRunning = false;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#planner = new WritePlanner(engine.name);
  }

  commit(writes: readonly Write[]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ writes, resolve, reject });
      if (!this.#isRunning) void this.#run();
    });
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    while (this.#waiting.length > 0) {
      await gather(() => this.#waiting.length);
      await this.#write(this.#waiting.splice(0));
    }
    this.#isRunning = false;
  }

  async #write(group: Caller[]): Promise<void> {
    try {
      const writes: Write[] = [];
      for (const caller of group) for (const write of caller.writes) writes.push(write);
      if (writes.length > 0) await this.#engine.apply(this.#planner.plan(writes));
      for (const caller of group) caller.resolve();
    } catch (error) {
      const isRefusal = error instanceof TypeError || this.#engine.blamesStatement(error);
      if (isRefusal && group.length > 1) for (const caller of group) await this.#write([caller]);
      else for (const caller of group) caller.reject(isRefusal ? new RefusedWrite(error) : new DatabaseOutage(error));
    }
  }
}
