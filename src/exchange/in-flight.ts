import { GatewayError } from "../conversation/errors.ts";
import { shuttingDown } from "./failures.ts";

export interface Running {
  /** Called once a second. */
  tick(): void;
  /** Ends the request now, with this error. */
  interrupt(error: GatewayError): void;
}

/** The requests that are running. One timer serves them all, and a shutdown waits for them. */
export class InFlight {
  /** Not a Set, whose discarded tables keep their entries alive until the next full garbage collection. */
  private readonly running: Running[] = [];
  private readonly timer = setInterval(() => this.tick(), 1000).unref();
  private waits: { awaited: Set<Running>; resolve(): void }[] = [];
  isDraining = false;

  get size(): number {
    return this.running.length;
  }

  enter(request: Running, limit: number): void {
    if (this.isDraining) throw shuttingDown();
    if (this.running.length >= limit) {
      const message = `The gateway is serving its limit of ${limit} requests at once. Try again shortly.`;
      throw new GatewayError(503, "too_many_requests_in_flight", message, { retryAfter: 1 });
    }
    this.running.push(request);
  }

  tick(): void {
    for (const request of [...this.running]) request.tick();
  }

  leave(request: Running): void {
    const position = this.running.indexOf(request);
    if (position >= 0) this.running.splice(position, 1);
    if (this.waits.length === 0) return;
    for (const { awaited, resolve } of this.waits) if (awaited.delete(request) && awaited.size === 0) resolve();
    this.waits = this.waits.filter(({ awaited }) => awaited.size > 0);
  }

  /** Resolves when the requests that are running now have ended. */
  async outlast(): Promise<void> {
    if (this.running.length === 0) return;
    await new Promise<void>((resolve) => this.waits.push({ awaited: new Set(this.running), resolve }));
  }

  /** Refuses new requests, and resolves when the last running one has been charged. */
  async drain(): Promise<void> {
    this.isDraining = true;
    await this.outlast();
    clearInterval(this.timer);
  }

  interruptAll(): void {
    for (const request of [...this.running]) request.interrupt(shuttingDown());
  }
}
