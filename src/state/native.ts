// What only OpenAI's own Responses service can be trusted with. Compatible servers often ignore these fields in silence.
import type { GatewayError } from "../conversation/errors.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asObjects } from "../conversation/loose.ts";
import { accountOf, type Channel, type ServedModel } from "../routing/served-model.ts";
import { isOwnCompaction } from "./compaction-item.ts";
import { hasRawText, isBareReasoning, withoutId } from "./items.ts";
import type { Resolved } from "./resolve.ts";

function isNative({ provider, formats }: Channel): boolean {
  return (provider.type === "openai" || provider.type === "azure") && formats.includes("responses");
}

/** A provider's compaction opens nowhere else, so every channel that the next turn might take must be able to read it. */
export function compactsNatively(model: ServedModel): boolean {
  return [model, ...model.fallbacks].every(({ channels }) => channels.every(isNative));
}

/** Continues from the provider's own copy of the previous response while it has one, and else from the gateway's. */
export class Continuation {
  readonly #resolved: Resolved;
  #isForgotten: boolean;
  #wasForwarded = false;

  constructor(resolved: Resolved, isCompacted: boolean) {
    this.#resolved = resolved;
    this.#isForgotten = isCompacted || resolved.input.some(isOwnCompaction);
  }

  amend(channel: Channel, members: JsonObject): JsonObject {
    const { history, items } = this.#resolved;
    const { channel: holder, providerId } = history.previous ?? {};
    const isHeld = providerId && holder && accountOf(holder) === channel.account && isNative(channel);
    const input = isHeld && !this.#isForgotten ? this.#newInput(members.input) : undefined;
    this.#wasForwarded = input !== undefined;
    if (input) return { ...members, previous_response_id: providerId, input };
    if (!history.items.some(needsProviderCopy)) return members;
    const whole = members.input ? asObjects(members.input) : items;
    return { ...members, input: whole.filter((item) => !needsProviderCopy(item)).map(withoutId) };
  }

  retries({ status, code, message, details }: GatewayError): boolean {
    if (!this.#wasForwarded || (status !== 400 && status !== 404)) return false;
    this.#wasForwarded = false;
    this.#isForgotten = /previous.response/i.test(`${code} ${details.param} ${message}`);
    return this.#isForgotten;
  }

  /** Mending can drop reasoning and hosted calls, so only messages, calls and outputs can be counted off its end. */
  #newInput(mended: unknown): JsonObject[] | undefined {
    const { input } = this.#resolved;
    if (!mended || input.length === 0) return input;
    return input.every((item) => item.role || item.call_id) ? asObjects(mended).slice(-input.length) : undefined;
  }
}

function needsProviderCopy(item: JsonObject): boolean {
  return isBareReasoning(item) && !hasRawText(item);
}
