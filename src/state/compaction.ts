import { newRequestId } from "../accounts/ledger-entry.ts";
import { type GatewayError, invalidRequest } from "../conversation/errors.ts";
import { mintId } from "../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asText } from "../conversation/loose.ts";
import { now, writeUsage } from "../formats/responses/response-object.ts";
import type { Channel } from "../routing/served-model.ts";
import { compactionItem } from "./compaction-item.ts";
import { newResponseId, prefixOf } from "./ids.ts";
import { listedItem } from "./items.ts";
import { Job } from "./job.ts";
import { Continuation, compactsNatively } from "./native.ts";
import type { Resolved } from "./resolve.ts";
import { retainedItems, summaryIn, summaryRequest } from "./summary.ts";

/** `POST /v1/responses/compact`. */
export class Compaction extends Job {
  protected async work(): Promise<void> {
    const resolved = await this.resolve();
    if (resolved.request.stream)
      throw invalidRequest("stream", "a compaction is neither streamed nor run in the background.");
    const model = await this.modelOf(resolved.request, "compact");
    const id = newResponseId();
    if (!compactsNatively(model)) return this.#bySummary(resolved, id);

    const continuation = new Continuation(resolved, false);
    const keeper = {
      responseFields: { id },
      pinned: resolved.history.previous?.channel,
      amend: (channel: Channel, members: JsonObject) => continuation.amend(channel, members),
      retries: (error: GatewayError) => continuation.retries(error),
    };
    const held = await this.compact(resolved.request, { operation: "compact" }, keeper);
    // A proxy that stands in for OpenAI may not have the route, and only a summary can be cut to fit a budget.
    const needsSummary = held.status === 404 || held.status === 405 || held.error?.code === "cost_not_bounded";
    if (needsSummary) await this.#bySummary(resolved, id, newRequestId());
    else this.passOn(held);
  }

  async #bySummary(resolved: Resolved, id: string, requestId = this.arrival.id): Promise<void> {
    const held = await this.compact(summaryRequest(resolved), { id: requestId });
    if (!held.reply) return this.passOn(held);
    const retained = retainedItems(resolved.items).map((item) =>
      listedItem(item, asText(item.id) || mintId(prefixOf(item))),
    );
    const output = [...retained, compactionItem({ summary: summaryIn(held.reply) })];
    const usage = writeUsage(held.reply.usage);
    this.passOn({
      ...held,
      body: stringifyJson({ id, object: "response.compaction", created_at: now(), output, usage }),
    });
  }
}
