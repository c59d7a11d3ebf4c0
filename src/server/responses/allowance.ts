import { GatewayError } from "../../conversation/errors.ts";
import type { Services } from "../services.ts";

/** How many bodies of the largest size one socket may hold. */
const BODIES_PER_SOCKET = 2;

/** The memory that one socket holds, in frames and histories. It counts against the whole gateway's too. */
export class Allowance {
  readonly #services: Services;
  #held = 0;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Throws if the socket or the gateway holds too much already. */
  hold(bytes: number): void {
    const limit = this.#services.gateway.settings.limits.max_body_mb * BODIES_PER_SOCKET;
    if (this.#held + bytes > limit * 2 ** 20) {
      const message = `This connection holds its limit of ${limit} MB. Wait for its responses to end, or open another.`;
      throw new GatewayError(429, "websocket_memory_limit_reached", message);
    }
    this.#services.bodies.hold(bytes);
    this.#held += bytes;
  }

  tryToHold(bytes: number): boolean {
    try {
      this.hold(bytes);
      return true;
    } catch {
      return false;
    }
  }

  release(bytes: number): void {
    this.#held -= bytes;
    this.#services.bodies.release(bytes);
  }
}
