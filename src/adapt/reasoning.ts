import type { ReasoningTraits } from "../catalog/model.ts";
import { EFFORTS, type Effort, type Reasoning, type Request } from "../conversation/request.ts";
import type { AssistantTurn } from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";

/** The share of the output limit that each effort gets, on a model that needs a budget. */
const BUDGET_SHARES: Record<Effort, number> = {
  minimal: 0.1,
  low: 0.2,
  medium: 0.5,
  high: 0.8,
  xhigh: 0.95,
  max: 0.95,
};
/** The budget of a request that only switches reasoning on. */
const USUAL_BUDGET = 10_240;
const VERY_LARGE_BUDGET = 32_768;

/** Whether the `-think` suffix decides, which it does only where the request itself says nothing. */
export function thinksBySuffix({ reasoning }: Request["settings"], fitting: Fitting): boolean {
  return Boolean(fitting.options.think) && !reasoning?.mode && !reasoning?.effort;
}

/** The reasoning setting that the model takes and that is nearest to the one asked for. `limit` is the output limit. */
export function fitReasoning(request: Request, limit: number | undefined, fitting: Fitting): Reasoning | undefined {
  const traits = fitting.target.traits.reasoning;
  const asked = wanted(request, traits, fitting);
  if (!asked) return undefined;
  if (!traits) {
    if (asked.mode === "on" || asked.effort) {
      fitting.adjustments.hint("reasoning", "left out, as the model does not reason");
    }
    return undefined;
  }
  if (asked.mode === "off") return switchOff(asked, traits, fitting);
  if (asked.mode !== "on") {
    return asked.effort ? { ...asked, effort: nearestEffort(asked.effort, traits.efforts, fitting) } : asked;
  }

  const { budgets } = fitting.target.dialect;
  const isBudgetAlone = asked.budget !== undefined && !asked.effort;
  if (fitting.passThrough && budgets && traits.mapsBudget && isBudgetAlone) return asked;
  const takesBudget = traits.budget && budgets;
  const needsBudget = !traits.adaptive && (asked.effort || budgets === "strict" || !traits.byDefault);
  if (takesBudget && (asked.budget !== undefined || needsBudget)) {
    return byBudget(asked, request, limit, traits, fitting);
  }
  return byEffort(asked, request.settings.maxOutputTokens, traits, fitting);
}

/** Spells out what the client's format leaves implied. */
function wanted(request: Request, traits: ReasoningTraits | undefined, fitting: Fitting): Reasoning | undefined {
  const given = request.settings.reasoning;
  if (thinksBySuffix(request.settings, fitting)) {
    return { mode: "on", effort: traits?.adaptive ? "medium" : undefined, show: true };
  }
  if (fitting.passThrough || given?.mode) return given;
  const isStrict = fitting.target.dialect.budgets === "strict";
  // The summary can be asked for only together with thinking itself.
  if (given?.effort || (given?.show && traits?.byDefault && isStrict)) return { ...given, mode: "on" };
  const isMidThought =
    isStrict && traits && !traits.byDefault && currentSteps(request).some((turn) => isSigned(turn, fitting));
  return isMidThought ? { mode: "on", show: true } : given;
}

function switchOff(asked: Reasoning, traits: ReasoningTraits, fitting: Fitting): Reasoning {
  if (!traits.canStop) {
    const [effort] = traits.efforts;
    fitting.adjustments.hint("reasoning", "the model always reasons, so it is set to the least");
    return { mode: "on", effort, budget: effort ? undefined : traits.budget?.min };
  }
  if (!asked.effort) return { mode: "off" };
  // Only Messages has an effort apart from reasoning.
  const highest = traits.stopsUpTo ? traits.efforts.indexOf(traits.stopsUpTo) + 1 : undefined;
  const allowed = fitting.target.dialect.format === "messages" ? traits.efforts.slice(0, highest) : [];
  return { mode: "off", effort: nearestEffort(asked.effort, allowed, fitting) };
}

function byEffort(asked: Reasoning, limit: number | undefined, traits: ReasoningTraits, fitting: Fitting): Reasoning {
  const { dialect } = fitting.target;
  // A server that hides a budget model behind an effort does the sum itself.
  const efforts = traits.efforts.length || !traits.budget ? traits.efforts : EFFORTS.slice(1, 4);
  let effort = asked.effort && nearestEffort(asked.effort, efforts, fitting);
  if (asked.budget !== undefined) {
    effort ??= nearest(effortOfBudget(asked.budget, limit), efforts);
    fitting.adjustments.hint("reasoning.budget", effort ? `sent as effort ${effort}` : "left out");
  } else if (!effort && !traits.byDefault && dialect.budgets !== "strict") effort = nearest("medium", efforts);
  return { mode: "on", effort, show: asked.show };
}

function byBudget(
  asked: Reasoning,
  request: Request,
  limit: number | undefined,
  traits: ReasoningTraits,
  fitting: Fitting,
): Reasoning | undefined {
  const { adjustments, target, passThrough } = fitting;
  const { min = 0, max = Number.POSITIVE_INFINITY } = traits.budget ?? {};
  const isStrict = target.dialect.budgets === "strict";
  const conflict = isStrict && strictBudgetConflict(request, (limit ?? max) > min, fitting);
  if (conflict) {
    adjustments.hint("reasoning", `${traits.adaptive ? "sent as an effort" : "left out"}, as ${conflict}`);
    return traits.adaptive ? byEffort(asked, limit, traits, fitting) : undefined;
  }
  const share =
    asked.effort && Math.floor((limit ?? target.traits.maxOutputTokens ?? max) * BUDGET_SHARES[asked.effort]);
  const most = isStrict && limit ? Math.min(max, limit - 1) : max;
  const budget = Math.max(min, Math.min(asked.budget ?? share ?? USUAL_BUDGET, most));
  const isMoved = asked.budget !== undefined && budget !== asked.budget;
  const isUnasked = asked.budget === undefined && passThrough && !fitting.options.think;
  if (isMoved || isUnasked) adjustments.hint("reasoning.budget", `set to ${budget}`);
  // Messages takes an effort beside a budget. Elsewhere the budget has used the effort up.
  const keepsEffort = isStrict && asked.budget !== undefined && asked.effort;
  return {
    mode: "on",
    budget,
    effort: keepsEffort ? nearestEffort(keepsEffort, traits.efforts, fitting) : undefined,
    show: asked.show,
  };
}

function strictBudgetConflict(request: Request, hasRoom: boolean, fitting: Fitting): string | undefined {
  if (!hasRoom) return "the output limit leaves no room for a budget";
  if (request.settings.toolChoice?.mode === "required") return "a budget rules out a forced tool";
  if (request.turns.at(-1)?.role === "assistant" && !fitting.passThrough) {
    return "a budget rules out a prefilled answer";
  }
  const steps = currentSteps(request);
  const [first] = steps;
  const hasForeignStep = steps.some(({ parts }) => parts.some(({ native }) => fitting.isForeign(native)));
  const opensUnsigned = first && !isSigned(first, fitting) && !fitting.passThrough;
  return hasForeignStep || opensUnsigned ? "this tool loop began without the model's own thinking" : undefined;
}

/** The assistant's turns in the tool loop that is under way. */
function currentSteps({ turns }: Request): AssistantTurn[] {
  const steps: AssistantTurn[] = [];
  for (let index = turns.length - 1; index >= 0; index--) {
    const turn = turns[index];
    if (turn?.role !== "assistant") continue;
    if (!turn.parts.some((part) => part.type === "call")) break;
    steps.push(turn);
  }
  return steps.reverse();
}

function isSigned({ parts }: AssistantTurn, { target }: Fitting): boolean {
  return parts.some((part) => part.type === "reasoning" && part.native?.origin === target.origin);
}

/** The inverse of the shares, against a limit at which the usual budget is `medium`. */
function effortOfBudget(budget: number, limit = Number.POSITIVE_INFINITY): Effort {
  if (budget >= VERY_LARGE_BUDGET) return "xhigh";
  const share = budget / Math.min(limit, 2 * USUAL_BUDGET);
  const distance = (effort: Effort) => Math.abs(BUDGET_SHARES[effort] - share);
  return EFFORTS.slice(0, 4).reduce((best, effort) => (distance(effort) < distance(best) ? effort : best));
}

function nearestEffort(effort: Effort, efforts: readonly Effort[], { adjustments }: Fitting): Effort | undefined {
  const found = nearest(effort, efforts);
  if (found !== effort) adjustments.hint("reasoning.effort", found ? `${effort} sent as ${found}` : "left out");
  return found;
}

/** Between two that are equally near, the higher. */
function nearest(effort: Effort, efforts: readonly Effort[]): Effort | undefined {
  const distance = (other: Effort) => Math.abs(EFFORTS.indexOf(other) - EFFORTS.indexOf(effort));
  return efforts.reduce<Effort | undefined>(
    (best, other) => (!best || distance(other) <= distance(best) ? other : best),
    undefined,
  );
}
