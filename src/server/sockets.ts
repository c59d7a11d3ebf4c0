import type { Socket } from "node:net";
import type { FastifyInstance } from "fastify";
import { GatewayError } from "../conversation/errors.ts";
import type { Gateway } from "../exchange/gateway.ts";

/** So many connections past the limit stay long enough to be told why. Any more are closed unanswered. */
const MOST_SURPLUS = 1024;
const SURPLUS_WAIT_MS = 5000;
const LOOK_EVERY_MS = 500;

/** Client connections: the limit on their number, and the end of those that have stopped reading. */
export class Sockets {
  readonly #gateway: Gateway;
  readonly #open = new Set<Socket>();
  readonly #surplus = new Set<Socket>();
  readonly #behind = new Set<Socket>();

  constructor(app: FastifyInstance, gateway: Gateway) {
    this.#gateway = gateway;
    const timer = setInterval(() => this.#watchReaders(), LOOK_EVERY_MS).unref();
    app.server.on("connection", (socket) => this.#accept(socket)).on("close", () => clearInterval(timer));
    app.server.prependListener("upgrade", ({ headers, socket }) => {
      // Without the header it is served as an ordinary request, and refused below.
      if (this.#surplus.has(socket)) delete headers.upgrade;
    });
    app.addHook("onRequest", ({ raw, url }, reply, done) => {
      // Node never closes a pipelined response that is still queued, so whatever it held would be held for ever.
      if (!reply.raw.socket) return void reply.raw.once("socket", () => done());
      if (this.#surplus.size === 0 || !this.#surplus.has(raw.socket)) return done();
      reply.raw.setHeader("connection", "close");
      // A busy gateway is alive, and must not be restarted for it.
      done(url === "/health" ? undefined : this.#refusal());
    });
  }

  get size(): number {
    return this.#open.size;
  }

  #accept(socket: Socket): void {
    // A socket whose upgrade was declined arrives a second time.
    if (this.#open.has(socket) || this.#surplus.has(socket)) return;
    const group = this.#open.size < this.#gateway.settings.limits.max_sockets ? this.#open : this.#surplus;
    if (group === this.#surplus) {
      const deadline = setTimeout(() => socket.destroy(), group.size < MOST_SURPLUS ? SURPLUS_WAIT_MS : 0);
      socket.on("close", () => clearTimeout(deadline));
    }
    group.add(socket);
    socket.on("timeout", () => socket.destroy());
    socket.on("close", () => {
      group.delete(socket);
      this.#behind.delete(socket);
    });
  }

  /** A socket's own time-out counts a partial write as progress, so a slow reader is told from a stopped one. */
  #watchReaders(): void {
    const patienceMs = this.#gateway.settings.limits.max_stall_seconds * 1000;
    for (const socket of this.#open) {
      if (socket.writableLength === 0) {
        // The server may have set its own time-out since, for an idle connection.
        if (this.#behind.delete(socket) && socket.timeout === patienceMs) socket.setTimeout(0);
      } else if (!this.#behind.has(socket) || socket.timeout !== patienceMs) {
        this.#behind.add(socket);
        socket.setTimeout(patienceMs);
      }
    }
  }

  #refusal(): GatewayError {
    const message = `The gateway has its limit of ${this.#gateway.settings.limits.max_sockets} connections open. Try again shortly.`;
    return new GatewayError(503, "too_many_connections", message, { retryAfter: 1 });
  }
}
