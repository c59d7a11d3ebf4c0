import type { LedgerEntry } from "../accounts/ledger-entry.ts";
import type { GatewayError } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asList, asObjects } from "../conversation/loose.ts";
import type { Keeper, Outcome } from "../exchange/order.ts";
import { echoRequest, now, progress } from "../formats/responses/response-object.ts";
import { sizeOf } from "../providers/provider.ts";
import type { Channel } from "../routing/served-model.ts";
import type { ResponseRow } from "../store/areas/responses.ts";
import type { Write } from "../store/writes.ts";
import type { BackgroundRun } from "./background-run.ts";
import { constantTools, type UnstoredHistory } from "./history.ts";
import { Continuation } from "./native.ts";
import type { Resolved } from "./resolve.ts";
import { compactionsIn, itemIdsOf, packResponse, type Setup, stepOf, turnItems } from "./rows.ts";
import type { State } from "./state.ts";

export interface Keeping {
  id: string;
  keyId: string;
  resolved: Resolved;
  isWarmUp?: boolean;
  /** An item of the gateway's own that opens the output. */
  compaction?: JsonObject;
  background?: BackgroundRun;
}

/** Gives one response its id, and stores it. */
export class ResponseKeeper implements Keeper {
  readonly responseFields: JsonObject;
  readonly pinned: string | undefined;
  readonly begin?: Keeper["begin"];
  readonly #state: State;
  readonly #keeping: Keeping;
  readonly #isStored: boolean;
  readonly #continuation: Continuation | undefined;
  #hasRow = false;
  #outcome?: Outcome;

  constructor(state: State, keeping: Keeping) {
    const { id, resolved, compaction, background } = keeping;
    const { history, request, echo } = resolved;
    this.#state = state;
    this.#keeping = keeping;
    this.#isStored = request.body.store !== false;
    this.#continuation = history.items.length ? new Continuation(resolved, Boolean(compaction)) : undefined;
    this.pinned = history.previous?.channel;
    this.responseFields = { id, previous_response_id: null, store: this.#isStored, background: false, ...echo };
    if (compaction) this.responseFields.output = [compaction];
    if (background) {
      Object.assign(this.responseFields, { background: true, created_at: now() });
      this.begin = (ifLost) => this.#begin(background, ifLost);
    }
  }

  amend(channel: Channel, members: JsonObject): JsonObject {
    return this.#continuation?.amend(channel, members) ?? members;
  }

  retries(error: GatewayError): boolean {
    return this.#continuation?.retries(error) ?? false;
  }

  record(outcome: Outcome): Write[] {
    const { id, resolved, background } = this.#keeping;
    const { conversations, responses, runs } = this.#state;
    const { body, reply, channel, providerId } = outcome;
    const writes = runs.removal(id);
    this.#outcome = outcome;
    if (body && background) writes.push(...background.conclude(body, outcome.ending));
    if (!body || !this.#isStored) return writes;

    const row = this.#rowOf(body, channel?.id, providerId);
    const output = asObjects(body.output);
    writes.push(this.#hasRow ? this.#update(row) : { table: "responses", row });
    for (const item of itemIdsOf(resolved.input, output))
      writes.push({ table: "response_items", row: { id: item, response_id: id } });
    // Most responses are never continued, so only those in a chain are worth their memory.
    if (row.parent_id && reply && !background) responses.remember(stepOf(row, resolved.input, output));
    const { conversation } = resolved.history;
    if (!conversation || !reply) return writes;
    return writes.concat(conversations.additions(conversation.id, turnItems(resolved.input, output, body.status)));
  }

  get hasSucceeded(): boolean {
    return this.#outcome?.reply !== undefined;
  }

  /** What a continuation needs of a response that is not stored. */
  unstoredHistory(): UnstoredHistory | undefined {
    const { id, resolved, isWarmUp } = this.#keeping;
    const { body, channel } = this.#outcome ?? {};
    if (!body || this.#isStored) return undefined;
    const { history, input, request } = resolved;
    const output = asObjects(body.output);
    const added = turnItems(input, output, body.status);
    const { tools } = request.body;
    const size = history.size + sizeOf(stringifyJson(added));
    return {
      items: history.items.concat(added),
      compactions: compactionsIn(output).concat(history.compactions ?? []),
      size,
      heldSize: size + sizeOf(stringifyJson(tools ?? null)),
      previous: { id, model: request.model, isWarmUp, tools: constantTools(tools), channel: channel?.id },
    };
  }

  /** A background run is on record before it costs anything, so that a crash cannot hide it. */
  async #begin(background: BackgroundRun, ifLost: LedgerEntry | undefined): Promise<void> {
    const { runs } = this.#state;
    const { id, keyId, resolved } = this.#keeping;
    const { body, model } = resolved.request;
    const response = { ...echoRequest(body, this.responseFields), ...progress(model, "in_progress") };
    const row = this.#isStored ? this.#rowOf(response) : undefined;
    const writes: Write[] = row ? [{ table: "responses", row }] : [];
    if (ifLost) writes.push(runs.chargeIfLost(id, keyId, ifLost));
    await runs.enter(id, row?.parent_id ?? null, writes);
    this.#hasRow = row !== undefined;
    background.response = response;
  }

  #rowOf(response: JsonObject, channel?: string, providerId?: string): ResponseRow {
    const { id, keyId, resolved, isWarmUp, background } = this.#keeping;
    const { history, input, request } = resolved;
    const { previous, steps, conversation } = history;
    const { tools } = request.body;
    const setup: Setup = { model: request.model, isWarmUp, hasEvents: background?.hasEvents, conversation };
    const inputIds = itemIdsOf(input);
    if (inputIds.length) setup.inputIds = inputIds;
    const packed = packResponse(response, setup, asList(tools).length ? tools : undefined, steps ?? []);
    return {
      id,
      key_id: keyId,
      parent_id: (steps && previous?.id) ?? null,
      is_deleted: 0,
      channel: channel ?? null,
      provider_id: providerId ?? null,
      // With no row to point to, a history that a socket held is stored with the turn that continues it.
      input: stringifyJson(previous && !steps ? history.items.concat(input) : input),
      ...packed,
    };
  }

  /** A run that another gateway has declared failed stays so. */
  #update({ id, status, channel, provider_id, setup, output, head, shared }: ResponseRow): Write {
    return this.#state.gateway.accounts.database.query
      .updateTable("responses")
      .set({ status, channel, provider_id, setup, output, head, shared })
      .where("id", "=", id)
      .where("status", "=", "in_progress")
      .compile();
  }
}
