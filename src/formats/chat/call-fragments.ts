import { mintId } from "../../conversation/ids.ts";
import type { JsonObject } from "../../conversation/json.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";
import { type ArrivingCall, CallSorter } from "./call-sorter.ts";

/** Joins Chat's tool-call fragments into calls that follow one another: a call waits until the one before it is whole. */
export class CallFragments {
  private readonly reply: ReplyBuilder;
  private readonly sorter = new CallSorter();
  /** Every call by its position, with the input that has not gone to the builder. */
  private readonly calls: { call: ArrivingCall; input: string }[] = [];
  private opened = 0;

  constructor(reply: ReplyBuilder) {
    this.reply = reply;
  }

  /** `standsAlone`: the fragment is a complete call from a plain reply. */
  add(fragment: JsonObject, standsAlone: boolean): void {
    const { call, input, isNew } = this.sorter.sort(fragment, standsAlone);
    if (isNew) this.calls.push({ call, input: "" });
    const entry = this.calls[call.position];
    if (call === this.live) this.reply.append(input);
    else if (entry) entry.input += input;
    while (this.calls[this.opened]?.call.name && (standsAlone || this.isBetweenCalls)) this.openNext();
  }

  /** Whether other content can follow without cutting a call in two. */
  get isBetweenCalls(): boolean {
    return this.live?.isWhole ?? true;
  }

  flush(): void {
    while (this.opened < this.calls.length) this.openNext();
  }

  private get live(): ArrivingCall | undefined {
    return this.reply.current?.type === "call" ? this.calls[this.opened - 1]?.call : undefined;
  }

  private openNext(): void {
    const entry = this.calls[this.opened++];
    if (!entry?.call.name) return;
    const { id, name, freeform, extra } = entry.call;
    const native = extra ? this.reply.native({ extra }) : undefined;
    this.reply.call({ id: id || mintId("call"), name, freeform, native });
    this.reply.append(entry.input);
  }
}
