import type { GatewayError } from "../conversation/errors.ts";
import type { Translation } from "./translate-request.ts";

/** A change that may get a refused request accepted. Each is tried once, and reported as an adjustment. */
export type Recovery = "unbound" | "signatures" | "summary" | "reasoning";

const UNBOUND = /bound to a different conversation/i;
const BAD_SIGNATURE =
  /invalid .?signature|thought.?signature|encrypted.content|cannot be modified|required following item/i;
const NO_SUMMARY = /verified to generate reasoning summaries/i;
const NO_REASONING = /reasoning.effort|does not support thinking|thinking.*not supported/i;

/** `mayBeForeign`: the model has other channels, one of which may have issued the history's signatures. */
export function recoveryFor(error: GatewayError, sent: Translation, mayBeForeign: boolean): Recovery | undefined {
  if (error.status !== 400 && error.status !== 422) return undefined;
  const words = `${error.code} ${error.message}`;
  if (UNBOUND.test(words)) return sent.hasOwnBindingRule ? undefined : "unbound";
  if (BAD_SIGNATURE.test(words)) {
    // Gemini's words for an edited history are not documented, so on a prefix-bound model any of these may mean one.
    const mayBeUnbound = sent.target.traits.reasoning?.prefixBound && !sent.target.dialect.dropsUnbound;
    // Otherwise a client of the provider's own format can read the refusal, and has its own way to recover.
    return !sent.passThrough || mayBeForeign || mayBeUnbound ? "signatures" : undefined;
  }
  if (sent.passThrough || !sent.request.settings.reasoning) return undefined;
  if (NO_SUMMARY.test(words)) return "summary";
  return NO_REASONING.test(words) && !sent.target.traits.vendor ? "reasoning" : undefined;
}
