import { GatewayError } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import type { Running } from "../exchange/in-flight.ts";
import type { Outlet, SentEvent } from "../exchange/order.ts";
import type { CallBody } from "../providers/provider.ts";
import type { Database } from "../store/database.ts";
import type { Write } from "../store/writes.ts";

export interface RunOptions {
  id: string;
  keyId: string;
  isStored: boolean;
  /** The client asked for a stream. */
  hasEvents: boolean;
  work: Pick<Running, "interrupt">;
  /** Answers the create call, if the run is refused. */
  creator: Outlet;
  /** Answers it otherwise. */
  onAccepted(headers: Record<string, string>): void;
}

/** What a reader can see of a run. */
export type RunView = Pick<
  BackgroundRun,
  "keyId" | "isStored" | "hasEvents" | "response" | "isOver" | "events" | "readable" | "size" | "watch"
>;

/**
 * The outlet of a response that outlives its create call. Readers see an event only once it is stored, so the numbers
 * that a client has seen still hold after a crash.
 */
export class BackgroundRun implements Outlet {
  readonly id: string;
  readonly keyId: string;
  readonly isStored: boolean;
  readonly hasEvents: boolean;
  /** As it is now. */
  response: JsonObject = {};
  isOver = false;
  /** Each is at the index of its sequence number. */
  readonly events: SentEvent[] = [];
  /** How many of them may be read. */
  readable = 0;
  size = 0;
  readonly #database: Database;
  readonly #options: RunOptions;
  readonly #watchers = new Set<() => void>();
  #final?: JsonObject;
  #isWriting = false;

  constructor(database: Database, options: RunOptions) {
    this.#database = database;
    this.#options = options;
    this.id = options.id;
    this.keyId = options.keyId;
    this.isStored = options.isStored;
    this.hasEvents = options.hasEvents;
  }

  reply(status: number, headers: Record<string, string>, body: CallBody): void {
    this.#options.creator.reply(status, headers, body);
  }

  open(headers: Record<string, string>): void {
    this.#options.onAccepted(headers);
  }

  send(event: string | undefined, data = ""): void {
    if (!this.hasEvents || event === "keepalive") return;
    this.events.push([event, data]);
    this.size += data.length;
  }

  flush(): boolean {
    if (!this.isStored) this.#reveal(this.events.length);
    else if (!this.#isWriting) void this.#write();
    return true;
  }

  end(): void {
    this.response = this.#final ?? this.response;
    this.isOver = true;
    this.#reveal(this.events.length);
  }

  cancel(): void {
    this.#options.work.interrupt(new GatewayError(499, "response_cancelled", "The response was cancelled."));
  }

  /** What stores the rest of the stream. It may repeat a piece that is still being written. */
  conclude(response: JsonObject, ending: readonly SentEvent[]): Write[] {
    this.#final = response;
    const rest = [...this.events.slice(this.readable), ...ending];
    return this.isStored && this.hasEvents ? [this.#piece(this.readable, rest)] : [];
  }

  /** Calls back whenever there is more to read, until the returned function is called. */
  watch(onChange: () => void): () => void {
    this.#watchers.add(onChange);
    return () => this.#watchers.delete(onChange);
  }

  /** The ended run, without the request and the connection that it came from. */
  remains(): RunView {
    const { keyId, isStored, hasEvents, response, isOver, events, readable } = this;
    const size = this.size + stringifyJson(response).length;
    return { keyId, isStored, hasEvents, response, isOver, events, readable, size, watch: neverChanges };
  }

  async #write(): Promise<void> {
    this.#isWriting = true;
    try {
      while (!this.#final && this.readable < this.events.length) {
        const count = this.events.length;
        await this.#database.commit([this.#piece(this.readable, this.events.slice(this.readable))]);
        this.#reveal(count);
      }
    } catch {
      // A piece that fails is written with the next, or with the ending.
    } finally {
      this.#isWriting = false;
    }
  }

  #piece(first: number, events: readonly SentEvent[]): Write {
    const row = { response_id: this.id, last: first + events.length - 1, events: stringifyJson(events) };
    return { table: "response_events", row };
  }

  #reveal(count: number): void {
    this.readable = Math.max(this.readable, count);
    for (const onChange of this.#watchers) onChange();
  }
}

function neverChanges(): () => void {
  return () => {};
}
