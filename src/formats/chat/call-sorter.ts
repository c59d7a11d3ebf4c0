import { isObject, type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";

/** A tool call, as far as its fragments have arrived. */
export class ArrivingCall {
  readonly position: number;
  id = "";
  name = "";
  freeform?: boolean;
  extra?: unknown;
  /** Its input has closed the object that it opened. */
  isWhole = false;
  private depth = 0;
  private inString = false;
  private isEscaped = false;

  constructor(position: number) {
    this.position = position;
  }

  follow(input: string): void {
    if (this.freeform) return;
    for (let index = 0; index < input.length; index++) {
      const character = input[index];
      if (this.isEscaped) this.isEscaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.isEscaped = character === "\\";
      else if (character === "{") this.depth++;
      else if (character === "}") this.isWhole = --this.depth === 0;
    }
  }
}

/** Tells which call a fragment belongs to. Servers leave out indexes, ids and names, or put every call at index 0. */
export class CallSorter {
  private readonly byIndex = new Map<unknown, ArrivingCall>();
  private readonly byId = new Map<string, ArrivingCall>();
  private last?: ArrivingCall;
  private count = 0;

  /** `standsAlone`: the fragment is a complete call from a plain reply. */
  sort(fragment: JsonObject, standsAlone = false): { call: ArrivingCall; input: string; isNew: boolean } {
    const freeform = fragment.type === "custom" || (!fragment.function && isObject(fragment.custom));
    const body = asObject(freeform ? fragment.custom : fragment.function);
    const given = body.arguments ?? body.input;
    const input = isObject(given) ? stringifyJson(given) : asText(given);
    const [id, name] = [asText(fragment.id), asText(body.name)];
    const known = standsAlone ? undefined : this.find(fragment.index, id, name, input);
    const call = known ?? new ArrivingCall(this.count++);
    call.id ||= id;
    call.name ||= name;
    call.freeform ||= freeform || undefined;
    call.extra ??= fragment.extra_content ?? undefined;
    if (!standsAlone) call.follow(input);
    this.byIndex.set(fragment.index, call);
    if (id) this.byId.set(id, call);
    this.last = call;
    return { call, input, isNew: !known };
  }

  private find(index: unknown, id: string, name: string, input: string): ArrivingCall | undefined {
    const named = this.byId.get(id);
    const known = typeof index === "number" ? this.byIndex.get(index) : (named ?? this.last);
    if (!known || (id && known.id && id !== known.id)) return name ? undefined : named;
    // Some servers repeat the name in every fragment, so only a name after a whole input can start another call.
    const startsAnother = known.isWhole && name && known.name && !id && (input || name !== known.name);
    return startsAnother ? undefined : known;
  }
}
