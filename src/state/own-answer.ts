import { stringifyJson } from "../conversation/json.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { Usage } from "../conversation/usage.ts";
import { NO_PROVENANCE } from "../exchange/delivery.ts";
import type { Keeper, Outlet, SentEvent } from "../exchange/order.ts";
import { ResponsesWriter } from "../formats/responses/write-reply.ts";
import type { Write } from "../store/writes.ts";

interface OwnAnswer {
  request: ClientRequest;
  model: string;
  usage: Usage;
  headers: Record<string, string>;
  keeper: Keeper;
  commit(writes: readonly Write[]): Promise<void>;
}

/** Stores and sends a response that no model writes: a warm-up, or a compaction that is made already. */
export async function sendOwnAnswer(answer: OwnAnswer, outlet: Outlet): Promise<void> {
  const { request, model, usage, headers, keeper } = answer;
  const events: SentEvent[] = [];
  const context = {
    request,
    model,
    provenance: NO_PROVENANCE,
    usage: () => usage,
    responseFields: keeper.responseFields,
  };
  const writer = new ResponsesWriter(context, (...event) => events.push(event));
  const reply = { reason: "stop" as const, parts: [], usage };
  writer.finish(reply);
  await keeper.begin?.();
  await answer.commit(keeper.record({ body: writer.body, reply, ending: events }));
  if (!request.stream) return outlet.reply(200, headers, stringifyJson(writer.body));
  for (const [event, data] of events) outlet.send(event, data);
  outlet.open(headers);
  outlet.end();
}
