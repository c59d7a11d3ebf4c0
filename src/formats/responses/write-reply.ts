import type { GatewayError } from "../../conversation/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asList, asObject, asObjects, asText } from "../../conversation/loose.ts";
import { announce, type FinishReason, type Reply } from "../../conversation/reply.ts";
import type { AssistantPart } from "../../conversation/turns.ts";
import type { Frame, ReplyContext, ReplyWriter, Send } from "../codec.ts";
import { errorObject } from "../openai/errors.ts";
import { Events } from "./events.ts";
import { OutputItems } from "./output-items.ts";
import { echoRequest, now, progress, responseOf, writeUsage } from "./response-object.ts";

const INCOMPLETE_REASONS: Partial<Record<FinishReason, string>> = {
  length: "max_output_tokens",
  context_full: "max_output_tokens",
  paused: "max_output_tokens",
  filtered: "content_filter",
};
const OPENING_EVENTS = new Set(["response.created", "response.queued", "response.in_progress"]);
const CLOSING_EVENTS = new Set(["response.completed", "response.incomplete"]);

/** Where the context's `responseFields` hold an `output`, those items go before the model's own. */
export class ResponsesWriter implements ReplyWriter {
  body: JsonObject | undefined;
  private readonly context: ReplyContext;
  private readonly events: Events | undefined;
  private readonly fields: JsonObject | undefined;
  private readonly leading: JsonObject[];
  /** The number of the ending's first event. An ending that could not be stored is replaced by a failure. */
  private endingAt?: number;
  private echo?: JsonObject;
  private echoJson = "";
  private output?: OutputItems;
  /** The items that a relayed stream has finished. */
  private readonly relayedItems: unknown[] = [];

  constructor(context: ReplyContext, send?: Send) {
    this.context = context;
    this.events = send && new Events(send);
    const { output, ...fields } = context.responseFields ?? {};
    this.fields = context.responseFields && fields;
    this.leading = asObjects(output);
  }

  open(part: AssistantPart): void {
    this.begin().open(part);
  }

  delta(text: string): void {
    this.output?.delta(text);
  }

  close(part: AssistantPart): void {
    this.output?.close(part);
  }

  finish({ reason, explanation, usage }: Reply): void {
    this.endingAt = this.events?.next;
    const output = this.begin();
    if (explanation) announce({ type: "refusal", text: explanation }, output);
    const incomplete = INCOMPLETE_REASONS[reason];
    const status = incomplete ? "incomplete" : "completed";
    output.finish(status);
    this.conclude(status, {
      completed_at: incomplete ? null : now(),
      incomplete_details: incomplete ? { reason: incomplete } : null,
      service_tier: usage.serviceTier === "flex" || usage.serviceTier === "priority" ? usage.serviceTier : "default",
      output: output.items,
      usage: writeUsage(usage),
    });
  }

  relay({ data, json }: Frame): void {
    const { events, leading } = this;
    const type = asText(json?.type);
    if (!events || !json) return;
    if (leading.length) this.announceResponse();
    // The stream has been opened already, in the gateway's own words.
    if (this.echoJson && OPENING_EVENTS.has(type)) return;
    if (type === "keepalive") {
      events.send(type, data);
      return;
    }
    if (type === "response.output_item.done") this.relayedItems.push(json.item);
    if (CLOSING_EVENTS.has(type)) this.endingAt = events.next;
    const sequence_number = events.next++;
    let changes: JsonObject | undefined;
    if (isObject(json.response)) changes = { response: this.adopt(json.response) };
    else if (leading.length && typeof json.output_index === "number") {
      changes = { output_index: json.output_index + leading.length };
    }
    const isUntouched = !changes && json.sequence_number === sequence_number;
    events.send(type, isUntouched ? data : stringifyJson({ ...json, ...changes, sequence_number }));
  }

  relayWhole(body: JsonObject): JsonObject {
    this.adopt(body);
    return this.fields ?? {};
  }

  fail(error: GatewayError): void {
    if (this.events) this.events.next = this.endingAt ?? this.events.next;
    this.announceResponse();
    const output = this.output?.items ?? [...this.leading, ...this.relayedItems];
    // No event is named after cancelling, and the SDK's stream helper throws on names that it does not know.
    if (error.status === 499) {
      this.conclude("cancelled", { output }, "incomplete");
      return;
    }
    const details = errorObject(error);
    const { code, message, param } = details;
    // Clients read the flat members or the nested ones, and Codex only `response.failed`.
    this.events?.emit("error", { code, message, param, error: details });
    const isRefused =
      error.status < 500 &&
      !error.retryable &&
      error.code !== "context_length_exceeded" &&
      error.code !== "insufficient_quota";
    // Codex repeats a request that fails with a code it does not know.
    this.conclude("failed", { error: { code: isRefused ? "invalid_prompt" : code, message }, output });
  }

  keepAlive(): void {
    this.announceResponse();
    this.events?.send("keepalive", '{"type":"keepalive"}');
  }

  /** A provider's response as the gateway's own. Compatible servers leave out members, and even the final items. */
  private adopt(response: JsonObject): JsonObject {
    const { fields, leading, relayedItems } = this;
    const given = asList(response.output);
    const output = [...leading, ...(given.length < relayedItems.length ? relayedItems : given)];
    const isResponse = fields && response.object !== "response.compaction";
    const body: JsonObject = isResponse
      ? responseOf(progress(this.context.model, "completed"), this.echoed(), response, fields, { output })
      : { ...response, ...fields };
    this.body = body;
    return body;
  }

  private begin(): OutputItems {
    this.announceResponse();
    if (!this.output) {
      this.output = new OutputItems(this.context.provenance, this.context.request.tools, this.events);
      this.output.items.push(...this.leading);
    }
    return this.output;
  }

  private announceResponse(): void {
    if (this.events?.next !== 0) return;
    const response = this.snapshotJson(progress(this.context.model, "in_progress"));
    const queued = this.fields?.background ? this.snapshotJson(progress(this.context.model, "queued")) : undefined;
    this.events.emitJson("response.created", queued ?? response);
    if (queued) this.events.emitJson("response.queued", queued);
    this.events.emitJson("response.in_progress", response);
    for (const [output_index, item] of this.leading.entries()) {
      this.events.emit("response.output_item.added", { output_index, item });
      this.events.emit("response.output_item.done", { output_index, item });
    }
  }

  private conclude(status: string, outcome: JsonObject, event = status): void {
    const state = Object.assign(progress(this.context.model, status), outcome);
    this.events?.emitJson(`response.${event}`, this.snapshotJson(state));
    this.body = responseOf(this.echoed(), state);
  }

  private echoed(): JsonObject {
    const { fields, context } = this;
    const relayedId = asObject(this.body).id;
    this.echo ??= echoRequest(context.request.body, relayedId ? { id: relayedId, ...fields } : fields);
    return this.echo;
  }

  /** The echo holds the tools and instructions, which can be large, so it is written once for all three snapshots. */
  private snapshotJson(state: JsonObject): string {
    this.echoJson ||= stringifyJson(this.echoed()).slice(0, -1);
    return `"response":${this.echoJson},${stringifyJson(state).slice(1)}`;
  }
}
