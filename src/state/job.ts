import type { Key } from "../accounts/key.ts";
import { asGatewayError, type GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import type { JsonDocument } from "../conversation/json-document.ts";
import type { Reply } from "../conversation/reply.ts";
import type { ClientRequest } from "../conversation/request.ts";
import { askOf, chooseModel } from "../exchange/admit.ts";
import { Exchange } from "../exchange/exchange.ts";
import { clientLeft, reportRefusal } from "../exchange/failures.ts";
import type { ClientHeaders } from "../exchange/gateway.ts";
import type { Keeper, Order, Outcome, Outlet, Source } from "../exchange/order.ts";
import { errorReply } from "../exchange/reply-headers.ts";
import type { CallBody } from "../providers/provider.ts";
import type { ServedModel } from "../routing/served-model.ts";
import { type Resolved, type ResolveOptions, resolve } from "./resolve.ts";
import type { State } from "./state.ts";

/** A Responses request as it arrived. */
export interface Arrival {
  id: string;
  key: Key;
  body: JsonObject;
  /** The bytes that `body` was read from, or is a small change to. */
  document: JsonDocument;
  headers: ClientHeaders;
}

/** A plain reply that was kept from the client. */
interface Held {
  status: number;
  headers: Record<string, string>;
  body: CallBody;
  /** Absent after an error. */
  reply?: Reply;
  error?: GatewayError;
}

/** A Responses request, which may take several exchanges. It passes on to the running one what its client does. */
export abstract class Job implements Source {
  protected readonly state: State;
  protected readonly arrival: Arrival;
  protected outlet: Outlet;
  #exchange?: Exchange;
  #interruption?: GatewayError;
  #heldBytes = 0;

  constructor(state: State, arrival: Arrival, outlet: Outlet) {
    this.state = state;
    this.arrival = arrival;
    this.outlet = outlet;
  }

  /** What it throws is sent as an error, so it may throw only before the outlet is open. */
  protected abstract work(): Promise<void>;

  async run(): Promise<void> {
    try {
      await this.work();
    } catch (thrown) {
      const error = asGatewayError(thrown);
      const { id } = this.arrival;
      reportRefusal(this.state.gateway, id, error);
      const { status, headers, body } = errorReply(error, "responses", id);
      this.outlet.reply(status, headers, body);
    } finally {
      this.state.held.release(this.#heldBytes);
    }
  }

  interrupt(error: GatewayError): void {
    this.#interruption ??= error;
    this.#exchange?.interrupt(error);
  }

  clientLeft(): void {
    this.interrupt(clientLeft());
  }

  drained(): void {
    this.#exchange?.drained();
  }

  /** The history counts as a body does. So does a background run's own body, which outlives its connection. */
  protected async resolve(options?: ResolveOptions): Promise<Resolved> {
    const { key, body, document } = this.arrival;
    const resolved = await resolve(this.state, key, body, options);
    const bytes = (options?.recalled ? 0 : resolved.history.size) + (body.background ? document.bytes.length : 0);
    this.state.held.hold(bytes);
    this.#heldBytes = bytes;
    return resolved;
  }

  protected async modelOf(request: ClientRequest, kind: string): Promise<ServedModel> {
    const { id, key } = this.arrival;
    return (await chooseModel(this.state.gateway, askOf(id, key, kind, request))).model;
  }

  protected exchange(request: ClientRequest, details: Partial<Order>, outlet = this.outlet): Promise<void> {
    const { id, key, headers } = this.arrival;
    const document = request.body === this.arrival.document.value ? this.arrival.document : undefined;
    const order = { id, key, request, document, headers, isFollowUp: this.#exchange !== undefined, ...details };
    this.#exchange = new Exchange(this.state.gateway, order, outlet);
    if (this.#interruption) this.#exchange.interrupt(this.#interruption);
    return this.#exchange.run();
  }

  /** Runs and bills a compaction that is not streamed, and gives its reply to the caller instead of the client. */
  protected async compact(request: ClientRequest, details: Partial<Order>, keeper?: Partial<Keeper>): Promise<Held> {
    const held: Held = { status: 500, headers: {}, body: "" };
    const record = ({ reply, error }: Outcome) => {
      Object.assign(held, { reply, error });
      return [];
    };
    const outlet: Outlet = {
      reply: (status, headers, body) => void Object.assign(held, { status, headers, body }),
      open: () => {},
      send: () => {},
      flush: () => true,
      end: () => {},
    };
    await this.exchange(request, { kind: "compact", keeper: { ...keeper, record }, ...details }, outlet);
    return held;
  }

  protected passOn({ status, headers, body }: Held): void {
    this.outlet.reply(status, headers, body);
  }
}
