import { mintId } from "../../conversation/ids.ts";
import { isObject, type JsonObject, parseObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import type { ReplyBuilder } from "../../conversation/reply-builder.ts";

interface Call {
  id: string;
  name: string;
  /** Input that has not gone to the builder yet. */
  input: string;
  freeform?: boolean;
  extra?: unknown;
}

/**
 * Joins Chat's tool-call fragments into calls that follow one another. Servers leave out indexes, ids and names, put
 * every call at index 0, and interleave calls; a call waits here until the one before it is whole.
 */
export class CallFragments {
  private readonly reply: ReplyBuilder;
  private readonly byIndex = new Map<unknown, Call>();
  private readonly byId = new Map<string, Call>();
  private readonly waiting: Call[] = [];
  private last?: Call;
  private live?: Call;

  constructor(reply: ReplyBuilder) {
    this.reply = reply;
  }

  /** `isWhole`: the fragment is a complete call from a plain reply. */
  add(fragment: JsonObject, isWhole: boolean): void {
    const freeform = fragment.type === "custom" || (!fragment.function && isObject(fragment.custom));
    const body = asObject(freeform ? fragment.custom : fragment.function);
    const given = body.arguments ?? body.input;
    const input = isObject(given) ? stringifyJson(given) : asText(given);
    const [id, name] = [asText(fragment.id), asText(body.name)];
    const call = (isWhole ? undefined : this.find(fragment.index, id, name, input)) ?? this.start();
    call.id ||= id;
    call.name ||= name;
    call.freeform ||= freeform || undefined;
    call.extra ??= fragment.extra_content ?? undefined;
    this.byIndex.set(fragment.index, call);
    if (id) this.byId.set(id, call);
    this.last = call;
    if (call === this.live) this.reply.append(input);
    else call.input += input;
    if (this.waiting[0]?.name && (isWhole || this.isBetweenCalls)) this.openNext();
  }

  /** Whether other content can follow without cutting a call in two. */
  get isBetweenCalls(): boolean {
    const { current } = this.reply;
    if (current?.type !== "call") return true;
    return !current.freeform && current.input.trimEnd().endsWith("}") && parseObject(current.input) !== undefined;
  }

  /** Called before other content, after which no fragment belongs to the open call. */
  leave(): void {
    this.live = undefined;
  }

  flush(): void {
    while (this.waiting.length) this.openNext();
  }

  private find(index: unknown, id: string, name: string, input: string): Call | undefined {
    const known = typeof index === "number" ? this.byIndex.get(index) : (this.byId.get(id) ?? this.last);
    if (!known || (id && known.id && id !== known.id))
      return this.byId.get(id)?.name && !name ? this.byId.get(id) : undefined;
    const startsAnother =
      name && input && known.name && (known === this.live ? this.isBetweenCalls : parseObject(known.input));
    return startsAnother && !id ? undefined : known;
  }

  private start(): Call {
    const call = { id: "", name: "", input: "" };
    this.waiting.push(call);
    return call;
  }

  private openNext(): void {
    this.live = this.waiting.shift();
    if (!this.live) return;
    const { id, name, input, freeform, extra } = this.live;
    this.reply.call({
      id: id || mintId("call"),
      name,
      freeform,
      native: extra ? this.reply.native({ extra }) : undefined,
    });
    this.reply.append(input);
  }
}
