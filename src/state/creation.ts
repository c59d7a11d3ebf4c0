import { newRequestId } from "../accounts/ledger-entry.ts";
import { estimateInput } from "../conversation/estimate.ts";
import { stringifyJson } from "../conversation/json.ts";
import { noUsage } from "../conversation/usage.ts";
import { askOf, openBill } from "../exchange/admit.ts";
import type { Outlet } from "../exchange/order.ts";
import { idHeaders } from "../exchange/reply-headers.ts";
import type { Write } from "../store/writes.ts";
import { BackgroundRun } from "./background-run.ts";
import { compactionItem, openCompaction } from "./compaction-item.ts";
import { Follower } from "./follower.ts";
import type { UnstoredHistory } from "./history.ts";
import { isResponseId, newResponseId } from "./ids.ts";
import { type Arrival, Job } from "./job.ts";
import { type Keeping, ResponseKeeper } from "./keeper.ts";
import { compactsNatively } from "./native.ts";
import { sendOwnAnswer } from "./own-answer.ts";
import { type Resolved, type ResolveOptions, withItems } from "./resolve.ts";
import { SlowStart } from "./slow-start.ts";
import type { State } from "./state.ts";
import { isOverThreshold, isTriggered, latestWords, summaryIn, summaryRequest } from "./summary.ts";

/** Creates one response: over HTTP, on a WebSocket or in the background. */
export class Creation extends Job {
  readonly #id = newResponseId();
  readonly #options: ResolveOptions;
  #keeper?: ResponseKeeper;
  #background?: BackgroundRun;
  /** What the client reads once its background run has been accepted. */
  #follower?: Follower;
  #isDetached = false;

  constructor(state: State, arrival: Arrival, outlet: Outlet, options: ResolveOptions = {}) {
    super(state, arrival, outlet);
    this.#options = options;
  }

  /** Whether the client was sent a whole response. */
  get hasSucceeded(): boolean {
    return this.#keeper?.hasSucceeded ?? false;
  }

  /** The history that ends with this response, if it was not stored. */
  unstoredHistory(): UnstoredHistory | undefined {
    return this.#keeper?.unstoredHistory();
  }

  override clientLeft(): void {
    if (this.#isDetached) this.#follower?.clientLeft();
    else super.clientLeft();
  }

  override drained(): void {
    if (this.#isDetached) this.#follower?.drained();
    else super.drained();
  }

  protected async work(): Promise<void> {
    const { state } = this;
    const { body } = this.arrival;
    const parentId = body.previous_response_id;
    try {
      if (typeof parentId === "string" && isResponseId(parentId) && body.store !== false && !this.#options.recalled)
        await state.runs.enter(this.#id, parentId);
      const resolved = await this.resolve(this.#options);
      if (body.background) this.#detach();
      if (this.#options.isWarmUp) await this.#warmUp(resolved);
      else if (body.context_management || isTriggered(resolved)) await this.#compactAndAnswer(resolved);
      else await this.#answer(resolved);
    } finally {
      state.runs.leave(this.#id);
      if (this.#background) state.background.retire(this.#background);
    }
  }

  #answer(resolved: Resolved, more?: Partial<Keeping>): Promise<void> {
    const { request, addedSize } = resolved;
    const size = addedSize === undefined ? undefined : addedSize + this.arrival.document.bytes.length;
    return this.exchange(request, { keeper: this.#keep(resolved, more), size });
  }

  async #compactAndAnswer(resolved: Resolved): Promise<void> {
    const { gateway } = this.state;
    const { request, items } = resolved;
    const model = await this.modelOf(request, "generate");
    if (compactsNatively(model)) return this.#answer(resolved);
    const isAlone = isTriggered(resolved);
    const changes = { context_management: undefined };
    if (!isAlone && !isOverThreshold(resolved, model)) return this.#answer(withItems(resolved, items, changes));

    const held = await this.#waitFor(
      resolved,
      this.compact(summaryRequest(resolved), isAlone ? {} : { id: newRequestId() }),
    );
    if (!held.reply) return this.passOn(held);
    const summary = summaryIn(held.reply);
    const compaction = compactionItem({ summary, latest: isAlone ? undefined : latestWords(items) });
    if (!isAlone)
      return this.#answer(withItems(resolved, openCompaction([...items, compaction]), changes), { compaction });
    const keeper = this.#keep(resolved, { compaction });
    const commit = (writes: readonly Write[]) => gateway.accounts.database.commit(writes);
    const answer = { request, model: model.id, usage: held.reply.usage, headers: held.headers, keeper, commit };
    await sendOwnAnswer(answer, this.outlet);
  }

  /** Keeps a stream alive meanwhile. A background run has none until it is accepted. */
  #waitFor<T>(resolved: Resolved, work: Promise<T>): Promise<T> {
    const { request } = resolved;
    if (!request.stream || this.#background) return work;
    const outlet = new SlowStart(this.outlet, request, this.#keep(resolved).responseFields, idHeaders(this.arrival.id));
    this.outlet = outlet;
    return outlet.keepAliveDuring(work);
  }

  /** No provider is called and nothing is charged, but it is a request like any other to the key's limits. */
  async #warmUp(resolved: Resolved): Promise<void> {
    const { gateway } = this.state;
    const { id, key } = this.arrival;
    const { request } = resolved;
    const model = await this.modelOf(request, "warm_up");
    const bill = await openBill(gateway, askOf(id, key, "warm_up", request), model, 0);
    const keeper = this.#keep(resolved, { isWarmUp: true });
    const commit = (writes: readonly Write[]) => bill.settle(200, undefined, writes);
    const usage = { ...noUsage(), input: estimateInput(request) };
    await sendOwnAnswer({ request, model: model.id, usage, headers: idHeaders(id), keeper, commit }, this.outlet);
  }

  #keep(resolved: Resolved, more?: Partial<Keeping>): ResponseKeeper {
    const keeping = { id: this.#id, keyId: this.arrival.key.id, resolved, background: this.#background, ...more };
    this.#keeper = new ResponseKeeper(this.state, keeping);
    return this.#keeper;
  }

  /** From here on the response is written to a run, and the client is only its first reader. */
  #detach(): void {
    const { state, outlet: creator } = this;
    const { key, body } = this.arrival;
    const address = { id: this.#id, keyId: key.id };
    const onAccepted = (headers: Record<string, string>) => {
      this.#isDetached = true;
      state.background.add(run);
      if (!run.hasEvents)
        return creator.reply(200, { ...headers }, stringifyJson({ ...run.response, status: "queued" }));
      this.#follower = new Follower(state, { ...address, after: -1, headers }, creator);
      void this.#follower.run();
    };
    const traits = { isStored: body.store !== false, hasEvents: body.stream === true };
    const run = new BackgroundRun(state.gateway.accounts.database, {
      ...address,
      ...traits,
      work: this,
      creator,
      onAccepted,
    });
    this.#background = run;
    this.outlet = run;
  }
}
