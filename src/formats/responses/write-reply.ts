import type { GatewayError } from "../../conversation/errors.ts";
import { isObject, type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import { announce, type FinishReason, type Reply } from "../../conversation/reply.ts";
import type { AssistantPart } from "../../conversation/turns.ts";
import type { Frame, ReplyContext, ReplyWriter, Send } from "../codec.ts";
import { errorObject } from "../openai/errors.ts";
import { Events } from "./events.ts";
import { OutputItems } from "./output-items.ts";
import { echoRequest, now, progress, writeUsage } from "./response-object.ts";

const INCOMPLETE_REASONS: Partial<Record<FinishReason, string>> = {
  length: "max_output_tokens",
  context_full: "max_output_tokens",
  paused: "max_output_tokens",
  filtered: "content_filter",
};
const OPENING_EVENTS = new Set(["response.created", "response.queued", "response.in_progress"]);

export class ResponsesWriter implements ReplyWriter {
  body: JsonObject | undefined;
  private readonly context: ReplyContext;
  private readonly events: Events | undefined;
  private echo?: JsonObject;
  private echoJson = "";
  private output?: OutputItems;
  /** The items that a relayed stream has finished. */
  private readonly relayedItems: unknown[] = [];

  constructor(context: ReplyContext, send?: Send) {
    this.context = context;
    this.events = send && new Events(send);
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
    const { events } = this;
    const type = asText(json?.type);
    // A keep-alive has opened the stream already, in the gateway's own words.
    if (!events || !json || (this.echoJson && OPENING_EVENTS.has(type))) return;
    if (type === "response.output_item.done") this.relayedItems.push(json.item);
    if (isObject(json.response)) {
      this.body = { ...json.response, ...this.context.responseFields };
      events.send(type, stringifyJson({ ...json, response: this.body, sequence_number: events.next++ }));
    } else if (type === "keepalive") events.send(type, data);
    else
      events.send(
        type,
        json.sequence_number === events.next++ ? data : stringifyJson({ ...json, sequence_number: events.next - 1 }),
      );
  }

  relayWhole(body: JsonObject): JsonObject {
    this.body = { ...body, ...this.context.responseFields };
    return this.context.responseFields ?? {};
  }

  fail(error: GatewayError): void {
    this.announceResponse();
    const details = errorObject(error);
    const { code, message, param } = details;
    // Clients read the flat members or the nested ones, and Codex only `response.failed`.
    this.events?.emit("error", { code, message, param, error: details });
    const isRefused =
      error.status < 500 &&
      !error.retryable &&
      error.code !== "context_length_exceeded" &&
      error.code !== "insufficient_quota";
    const output = this.output?.items ?? this.relayedItems;
    // Codex repeats a request that fails with a code it does not know.
    this.conclude("failed", { error: { code: isRefused ? "invalid_prompt" : code, message }, output });
  }

  keepAlive(): void {
    this.announceResponse();
    this.events?.send("keepalive", '{"type":"keepalive"}');
  }

  private begin(): OutputItems {
    this.announceResponse();
    this.output ??= new OutputItems(this.context.provenance, this.context.request.tools, this.events);
    return this.output;
  }

  private announceResponse(): void {
    if (this.events?.next !== 0) return;
    const response = this.snapshotJson(progress(this.context.model, "in_progress"));
    this.events.emitJson("response.created", response);
    this.events.emitJson("response.in_progress", response);
  }

  private conclude(status: string, outcome: JsonObject): void {
    const state = Object.assign(progress(this.context.model, status), outcome);
    this.events?.emitJson(`response.${status}`, this.snapshotJson(state));
    this.body = { ...this.echoed(), ...state };
  }

  private echoed(): JsonObject {
    const { request, responseFields } = this.context;
    const relayedId = asObject(this.body).id;
    this.echo ??= echoRequest(request.body, relayedId ? { id: relayedId, ...responseFields } : responseFields);
    return this.echo;
  }

  /** The echo holds the tools and instructions, which can be large, so it is written once for all three snapshots. */
  private snapshotJson(state: JsonObject): string {
    this.echoJson ||= stringifyJson(this.echoed()).slice(0, -1);
    return `"response":${this.echoJson},${stringifyJson(state).slice(1)}`;
  }
}
