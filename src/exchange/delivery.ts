import { formatUsd } from "../catalog/pricing.ts";
import type { Provenance } from "../conversation/carrier.ts";
import type { GatewayError } from "../conversation/errors.ts";
import { type JsonObject, stringifyJson, unlessEmpty } from "../conversation/json.ts";
import { noUsage } from "../conversation/usage.ts";
import type { ReplyContext, ReplyWriter, Send } from "../formats/codec.ts";
import { CODECS } from "../formats/index.ts";
import type { ServedModel } from "../routing/served-model.ts";
import type { Settings } from "../settings/schema.ts";
import type { RelayedBody, ReplyFlow } from "../translation/reply-flow.ts";
import type { Bill } from "./bill.ts";
import type { Order, Outlet, SentEvent } from "./order.ts";
import { describeAdjustments, errorReply, headerText, idHeaders } from "./reply-headers.ts";

/** Gemini CLI gives up after 60 seconds without headers, and proxies often sooner. */
export const QUIET_SECONDS = 15;

/** For events that no provider has had a part in. */
export const NO_PROVENANCE: Provenance = { origin: "", binding: () => undefined };

/** What a writer needs to know of the attempt whose reply it writes. */
interface Author {
  readonly translation: Provenance;
  readonly flow?: ReplyFlow;
}

/** The client's side of an exchange. It holds a stream's headers until there is content, and its ending until it is paid. */
export class Delivery {
  readonly headers: Record<string, string>;
  writer: ReplyWriter;
  isOpen = false;
  private readonly order: Order;
  private readonly outlet: Outlet;
  private readonly context: ReplyContext;
  private readonly bill: Bill;
  private readonly modelAsked: ServedModel;
  private author?: Author;
  private quietSeconds = 0;
  private ending?: SentEvent[];

  constructor(order: Order, outlet: Outlet, bill: Bill, model: ServedModel, settings: Settings) {
    this.order = order;
    this.outlet = outlet;
    this.context = {
      request: order.request,
      model: model.id,
      provenance: NO_PROVENANCE,
      usage: () => this.author?.flow?.built.usage ?? noUsage(),
      uncachedPromptTokens: settings.chat_prompt_tokens === "uncached",
      responseFields: order.keeper?.responseFields,
    };
    this.modelAsked = model;
    this.bill = bill;
    this.headers = idHeaders(order.id);
    this.writer = this.newWriter();
  }

  /** A plain reply starts afresh with each provider. A stream's writer may already have sent keep-alives. */
  answerAs(model: ServedModel, author: Author): void {
    if (this.author && !this.order.request.stream) this.writer = this.newWriter();
    this.author = author;
    this.context.model = model.id;
    this.context.provenance = author.translation;
    if (model !== this.modelAsked) this.headers["dragoman-fallback"] = headerText(model.id);
  }

  /** Sends what the writer has written. False if the client is behind. */
  flush(): boolean {
    if (!this.isOpen) this.outlet.open(this.completeHeaders());
    this.isOpen = true;
    return this.outlet.flush();
  }

  tick(): void {
    if (!this.order.request.stream || this.ending || ++this.quietSeconds < QUIET_SECONDS) return;
    this.keepAlive();
  }

  /** Opens the stream, if it is not yet open, without any content. */
  keepAlive(): void {
    this.writer.keepAlive();
    this.flush();
  }

  /** From here on the writer's events wait for `complete`. Calling it again discards those that are waiting. */
  holdEnding(): readonly SentEvent[] {
    this.ending = [];
    return this.ending;
  }

  complete(relayed?: RelayedBody): void {
    const cost = this.bill.isPriced ? formatUsd(this.bill.cost) : undefined;
    if (!this.order.request.stream) {
      const headers = this.completeHeaders();
      if (cost !== undefined) headers["dragoman-cost-usd"] = cost;
      const isUntouched = relayed && !unlessEmpty(relayed.changes ?? {});
      this.outlet.reply(200, headers, isUntouched ? relayed.bytes : stringifyJson(this.writer.body));
      return;
    }
    // The headers may have gone before the last attempt was made.
    const adjusted = describeAdjustments(this.bill.adjustments);
    const isNews = this.isOpen && headerText(adjusted) !== (this.headers["dragoman-adjusted"] ?? "");
    const fallback = this.headers["dragoman-fallback"];
    this.sendEnding(unlessEmpty({ cost_usd: cost, adjusted: isNews ? adjusted : undefined, fallback }));
  }

  /** Sends the error as an HTTP reply, or ends the open stream with what `writer.fail` wrote. */
  completeWith(error: GatewayError): void {
    if (this.isOpen) {
      this.sendEnding();
      return;
    }
    const { status, headers, body } = errorReply(error, this.order.request.format, this.order.id);
    this.outlet.reply(status, Object.assign(this.completeHeaders(), headers), body);
  }

  private sendEnding(note?: JsonObject): void {
    const events = this.ending ?? [];
    const last = note && events.findLast(([, data]) => data?.endsWith("}"));
    if (last) last[1] = `${last[1]?.slice(0, -1)},"dragoman":${JSON.stringify(note)}}`;
    for (const [event, data] of events) this.outlet.send(event, data);
    if (!this.isOpen) this.outlet.open(this.completeHeaders());
    this.isOpen = true;
    this.outlet.end();
  }

  private completeHeaders(): Record<string, string> {
    const { adjustments } = this.bill;
    if (adjustments.length) this.headers["dragoman-adjusted"] = headerText(describeAdjustments(adjustments));
    return this.headers;
  }

  private newWriter(): ReplyWriter {
    const { format, stream } = this.order.request;
    const send: Send = (event, data) => {
      this.quietSeconds = 0;
      if (this.ending) this.ending.push([event, data]);
      else this.outlet.send(event, data);
    };
    return CODECS[format].client.replyWriter(this.context, stream ? send : undefined);
  }
}
