import { invalidRequest } from "../conversation/errors.ts";
import { stringifyJson } from "../conversation/json.ts";
import type { Outlet, SentEvent, Source } from "../exchange/order.ts";
import type { RunView } from "./background-run.ts";
import { notFound } from "./refusals.ts";
import { readSetup } from "./rows.ts";
import type { State } from "./state.ts";

const POLL_MS = 100;
const QUIET_MS = 15_000;
const AT_ONCE = 200;
const ENDINGS = new Set<unknown>(["response.completed", "response.incomplete", "response.failed"]);

export interface Following {
  keyId: string;
  id: string;
  /** The number of the last event that the client has. */
  after: number;
  headers: Record<string, string>;
}

/** Throws unless the key has such a response, and its stream can be resumed. */
export async function checkResumable({ background, responses }: State, keyId: string, id: string): Promise<void> {
  const run = background.find(keyId, id);
  const standing = await responses.standing(keyId, id);
  const found = standing ? readSetup(standing) : run?.isStored === false && run;
  if (!found) throw notFound("Response", id);
  if (!found.hasEvents)
    throw invalidRequest(
      "stream",
      "only a response that was created with background and stream can be streamed again.",
    );
}

/** Sends a background run's events to one client: from memory where the run is here, and else from the database. */
export class Follower implements Source {
  readonly #state: State;
  readonly #following: Following;
  readonly #outlet: Outlet;
  #next: number;
  #hasLeft = false;
  #isBehind = false;
  #lastSentAt = Date.now();
  #wake = () => {};

  constructor(state: State, following: Following, outlet: Outlet) {
    this.#state = state;
    this.#following = following;
    this.#outlet = outlet;
    this.#next = following.after + 1;
  }

  async run(): Promise<void> {
    const { keyId, id, headers } = this.#following;
    const run = this.#state.background.find(keyId, id);
    this.#outlet.open(headers);
    try {
      await (run ? this.#followHere(run) : this.#followStored());
    } catch (error) {
      this.#state.onError(error);
      this.#breakOff("database_unavailable", "The stream could not be read. Resume it with starting_after.");
    }
    this.#outlet.end();
  }

  clientLeft(): void {
    this.#hasLeft = true;
    this.#wake();
  }

  drained(): void {
    this.#isBehind = false;
    this.#wake();
  }

  async #followHere(run: RunView): Promise<void> {
    const unwatch = run.watch(() => this.#wake());
    while (!this.#hasLeft && !(run.isOver && this.#next >= run.readable)) {
      if (this.#isBehind || this.#next >= run.readable) await this.#wait(QUIET_MS);
      else this.#send(run.events.slice(this.#next, Math.min(run.readable, this.#next + AT_ONCE)));
    }
    unwatch();
  }

  async #followStored(): Promise<void> {
    const { keyId, id } = this.#following;
    const { responses, gateway } = this.#state;
    while (!this.#hasLeft) {
      // The status is read first, so that the events of a run that has ended are all there.
      const status = (await responses.standing(keyId, id))?.status;
      if (!status) return this.#breakOff("not_found", notFound("Response", id).message);
      while (!this.#hasLeft && (await this.#sendStored())) {
        while (this.#isBehind && !this.#hasLeft) await this.#wait(QUIET_MS);
      }
      if (status !== "in_progress") return this.#endIfAbandoned();
      if (gateway.inFlight.isDraining)
        return this.#breakOff("shutting_down", "The gateway is shutting down. Resume the stream with starting_after.");
      await this.#wait(POLL_MS);
    }
  }

  /** False if there was nothing new. */
  async #sendStored(): Promise<boolean> {
    const pieces = await this.#pieces().where("last", ">=", this.#next).orderBy("last").limit(AT_ONCE).execute();
    this.#send(
      pieces.flatMap(({ last, events }, index) => {
        const before = pieces[index - 1]?.last ?? this.#next - 1;
        return readEvents(events).slice(before - last);
      }),
    );
    return pieces.length > 0;
  }

  /** A run that died with its gateway has no ending of its own. */
  async #endIfAbandoned(): Promise<void> {
    const { keyId, id } = this.#following;
    const piece = await this.#pieces().orderBy("last", "desc").limit(1).executeTakeFirst();
    const sequence_number = (piece?.last ?? -1) + 1;
    if (sequence_number < this.#next || (piece && ENDINGS.has(readEvents(piece.events).at(-1)?.[0]))) return;
    const response = await this.#state.responses.retrieve(keyId, id);
    // The SDK's stream helper needs to hear of a response before it hears of its end.
    const types = piece ? ["response.failed"] : ["response.created", "response.failed"];
    this.#send(
      types.map((type, at) => [type, stringifyJson({ type, sequence_number: sequence_number + at, response })]),
    );
  }

  #pieces() {
    const { query } = this.#state.gateway.accounts.database;
    return query.selectFrom("response_events").select(["last", "events"]).where("response_id", "=", this.#following.id);
  }

  #send(events: readonly SentEvent[]): void {
    if (events.length === 0) return;
    for (const [event, data] of events) this.#outlet.send(event, data);
    this.#next += events.length;
    this.#flush();
  }

  #flush(): void {
    this.#lastSentAt = Date.now();
    this.#isBehind = !this.#outlet.flush();
  }

  /** Ends this reading and not the run, so the event has no number. */
  #breakOff(code: string, message: string): void {
    const error = { type: "server_error", code, message, param: null };
    this.#outlet.send("error", stringifyJson({ ...error, type: "error", error }));
  }

  #wait(ms: number): Promise<void> {
    if (!this.#isBehind && Date.now() - this.#lastSentAt >= QUIET_MS) {
      this.#outlet.send(undefined);
      this.#flush();
    }
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => resolve(clearTimeout(timer));
    });
  }
}

function readEvents(json: string): SentEvent[] {
  return JSON.parse(json);
}
