import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type LoggedRequest, type SimulatorOptions, World } from "./call.ts";
import type { Fault } from "./delivery.ts";
import type { Script } from "./plan.ts";
import { type Hooks, serve } from "./serve.ts";

export type { Fault, LoggedRequest, SimulatorOptions };

export interface FaultScope {
  /** How many requests it strikes: one by default, or every match if there is a `when`. */
  times?: number;
  when?: (request: LoggedRequest) => boolean;
}

export interface Simulator {
  /** The origin. OpenAI's base URL adds `/v1`, and a compatible server's `/deepseek/v1` or the like. */
  url: string;
  requests: LoggedRequest[];
  /** The message of each refusal so far. */
  refusals(): string[];
  /** Chooses the replies from now on. With no script, the default behaviour returns. */
  script(script?: Script): void;
  /** Queues a fault. A request suffers the first one that applies to it. */
  inject(fault: Fault, scope?: FaultScope): void;
  /** Loses stored responses, files and caches. */
  forget(): void;
  /** Forgets, and clears the log, the script and the faults. */
  reset(): void;
  close(): Promise<void>;
}

/** Starts a stand-in for the OpenAI, Anthropic and Gemini APIs that refuses what they refuse. */
export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const world = new World(options);
  const requests: LoggedRequest[] = [];
  let faults: { fault: Fault; times: number; when: FaultScope["when"] }[] = [];
  const hooks: Hooks = {
    log: (record) => options.log !== false && requests.push(record),
    faultFor(record) {
      const due = faults.find(({ times, when }) => times > 0 && (when?.(record) ?? true));
      if (due) due.times -= 1;
      return due?.fault;
    },
  };
  const server = createServer({ keepAliveTimeout: 120_000 }, (incoming, response) => {
    serve(incoming, response, world, hooks).catch(() => response.destroy());
  });
  await once(server.listen(options.port ?? 0, "127.0.0.1"), "listening");

  const script = (next: Script = []) => {
    const queue = Array.isArray(next) ? [...next] : [];
    world.script = Array.isArray(next) ? () => queue.shift() : next;
  };
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    refusals: () => requests.flatMap(({ refusal }) => refusal ?? []),
    script,
    inject: (fault, { when, times = when ? Infinity : 1 } = {}) => void faults.push({ fault, times, when }),
    forget: () => world.forget(),
    reset() {
      world.forget();
      script();
      requests.length = 0;
      faults = [];
    },
    close() {
      const closed = new Promise<void>((resolve) => server.close(() => resolve()));
      server.closeAllConnections();
      return closed;
    },
  };
}
