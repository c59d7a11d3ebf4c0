import { recoverUnbound, withoutReasoning } from "../adapt/binding.ts";
import type { Fitting } from "../adapt/fitting.ts";
import type { GatewayError } from "../conversation/errors.ts";
import type { Request } from "../conversation/request.ts";
import { type Demand, demandIn } from "./demands.ts";
import type { Translation } from "./translate-request.ts";

/** A change that may get a refused request accepted. Each is tried once, and reported as an adjustment. */
export type Recovery = "unbound" | "signatures" | "summary" | "reasoning" | Demand;

const REFUSED = "left out, as the provider refused it";
const UNBOUND = /bound to a different conversation/i;
const BAD_SIGNATURE =
  /invalid .?signature|thought.?signature|encrypted.content|cannot be modified|required following item/i;
const NO_SUMMARY = /verified to generate reasoning summaries/i;
const NO_REASONING = /reasoning.effort|does not support thinking|thinking.*not supported/i;

/** `mayBeForeign`: the model has other channels, one of which may have issued the history's signatures. */
export function recoveryFor(error: GatewayError, sent: Translation, mayBeForeign: boolean): Recovery | undefined {
  // llama.cpp answers 500 where a chat template refuses the history.
  if (error.status === 500) return demandIn(error.message, sent);
  if (error.status !== 400 && error.status !== 422) return undefined;
  const words = `${error.code} ${error.message}`;
  if (UNBOUND.test(words)) return sent.hasOwnBindingRule ? undefined : "unbound";
  if (BAD_SIGNATURE.test(words)) return mayBeForeign || isOursToMend(sent) ? "signatures" : undefined;
  const demand = demandIn(words, sent);
  if (demand || sent.passThrough || !sent.request.settings.reasoning) return demand;
  if (NO_SUMMARY.test(words)) return "summary";
  return NO_REASONING.test(words) && !sent.target.traits.vendor ? "reasoning" : undefined;
}

/**
 * A client of the provider's own format can read a refused signature, and has its own way to recover. But Gemini's
 * words for an edited history are not documented, so on a prefix-bound model any such refusal may mean one.
 */
function isOursToMend({ passThrough, target }: Translation): boolean {
  return !passThrough || (target.traits.reasoning?.prefixBound === true && !target.dialect.dropsUnbound);
}

export function recover(given: Request, recoveries: readonly Recovery[], fitting: Fitting): Request {
  let request = given;
  if (recoveries.includes("unbound")) request = recoverUnbound(request, "all", fitting);
  if (recoveries.includes("signatures")) request = withoutReasoning(request, "all", fitting);
  const { settings } = request;
  if (recoveries.includes("reasoning")) {
    fitting.adjustments.hint("reasoning", REFUSED);
    return { ...request, settings: { ...settings, reasoning: undefined } };
  }
  if (!recoveries.includes("summary")) return request;
  fitting.adjustments.hint("reasoning.summary", REFUSED);
  return { ...request, settings: { ...settings, reasoning: { ...settings.reasoning, show: undefined } } };
}
