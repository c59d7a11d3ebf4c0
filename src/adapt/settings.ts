import { KNOBS, type Knob } from "../catalog/dialect.ts";
import { unsupported } from "../conversation/errors.ts";
import type { Reasoning, Request, Settings } from "../conversation/request.ts";
import type { Fitting } from "./fitting.ts";
import { digest } from "./names.ts";
import { fitReasoning, thinksBySuffix } from "./reasoning.ts";

const FIELD_NAMES: Record<Knob, string> = {
  temperature: "temperature",
  topP: "top_p",
  topK: "top_k",
  seed: "seed",
  frequencyPenalty: "frequency_penalty",
  presencePenalty: "presence_penalty",
  verbosity: "verbosity",
  serviceTier: "service_tier",
  user: "user",
  cacheKey: "prompt_cache_key",
};

/** The output limit of a `-think` request that gives none, on a model that needs a budget. */
const THINK_SUFFIX_LIMIT = 4096;
const LONGEST_IDENTIFIER = 64;

/** Fits the limit, reasoning and tuning hints to the model. Returns the request's own object where all of them fit. */
export function fitSettings(request: Request, fitting: Fitting): Settings {
  const asked = request.settings;
  const { quirks } = fitting.target.traits;
  if (asked.toolChoice?.mode === "required" && quirks.noForcedTool) {
    throw unsupported(
      "tool_choice",
      "this model cannot be made to call a tool. Use auto, or ask for structured output.",
    );
  }
  const maxOutputTokens = fitOutputLimit(asked, fitting);
  const reasoning = fitChatTools(request, fitReasoning(request, maxOutputTokens, fitting), fitting);
  const settings = {
    ...asked,
    maxOutputTokens,
    reasoning: isSame(reasoning, asked.reasoning) ? asked.reasoning : reasoning,
  };
  let hasChanged = maxOutputTokens !== asked.maxOutputTokens || settings.reasoning !== asked.reasoning;
  for (const knob of KNOBS) {
    if (asked[knob] === undefined || takes(knob, settings, fitting)) continue;
    if (!isNeutral(knob, asked)) fitting.adjustments.leftOut(FIELD_NAMES[knob]);
    settings[knob] = undefined;
    hasChanged = true;
  }
  if (fitting.passThrough) return hasChanged ? settings : asked;
  fitValues(settings, fitting);
  return settings;
}

function fitOutputLimit(settings: Settings, fitting: Fitting): number | undefined {
  const { target, options, adjustments } = fitting;
  const { traits, dialect } = target;
  const asked = settings.maxOutputTokens;
  const most = traits.quirks.longDecode ? traits.contextWindow : traits.maxOutputTokens;
  let limit = asked === undefined ? undefined : Math.max(Math.min(asked, most ?? asked), dialect.minOutputTokens);
  if (limit !== asked) adjustments.hint("max_tokens", `set to ${limit}, the nearest that the model takes`);
  if (limit === undefined && dialect.requiredOutputLimit) {
    const isBudgetSuffix = thinksBySuffix(settings, fitting) && traits.reasoning?.adaptive === false;
    limit = isBudgetSuffix ? THINK_SUFFIX_LIMIT : (traits.maxOutputTokens ?? dialect.requiredOutputLimit);
  }
  if (options.outputCap === undefined || (limit !== undefined && limit <= options.outputCap)) return limit;
  adjustments.hint("max_tokens", `lowered to ${options.outputCap}, which the key's budget can pay for`);
  return options.outputCap;
}

/** For a provider that offers only Chat, where these models take tools only with reasoning off. */
function fitChatTools(
  { tools }: Request,
  reasoning: Reasoning | undefined,
  { target, adjustments }: Fitting,
): Reasoning | undefined {
  const { dialect, traits } = target;
  const isOwnChat = dialect.format === "chat" && dialect.vendor === traits.vendor;
  if (!isOwnChat || !traits.quirks.noChatTools || tools.length === 0 || reasoning?.mode === "off") return reasoning;
  if (traits.quirks.noChatTools === "ever") {
    throw unsupported(
      "tools",
      "this model takes tools only through Responses. Add openai_responses to its provider's formats.",
    );
  }
  if (reasoning?.mode || traits.reasoning?.byDefault) {
    adjustments.hint("reasoning", "switched off, as this model cannot reason and take tools on Chat");
  }
  return { mode: "off" };
}

function takes(knob: Knob, settings: Settings, fitting: Fitting): boolean {
  const { target, passThrough } = fitting;
  const { traits, dialect } = target;
  // A server of the client's own format may take more than its dialect promises.
  if (!passThrough && !dialect.knobs.includes(knob)) return false;
  switch (knob) {
    case "frequencyPenalty":
    case "presencePenalty":
      return !traits.quirks.noPenalties;
    case "seed":
      return passThrough || !dialect.maxSeed || Math.abs(Number(settings.seed)) <= dialect.maxSeed;
    case "verbosity":
      return traits.quirks.verbosity === true || (passThrough && (!traits.vendor || settings.verbosity === "medium"));
    case "temperature":
    case "topP":
    case "topK":
      return takesSampler(knob, settings, fitting);
    default:
      return true;
  }
}

function takesSampler(knob: Knob, settings: Settings, { target: { traits }, passThrough }: Fitting): boolean {
  const { noSampling, oneSampler } = traits.quirks;
  const isHarmless = noSampling === "ignored" || (knob === "temperature" && settings.temperature === 1);
  if (passThrough && isHarmless) return true;
  const isReasoning = settings.reasoning?.mode ? settings.reasoning.mode === "on" : traits.reasoning?.byDefault;
  if (noSampling && (noSampling !== "while_reasoning" || isReasoning)) return false;
  return !(knob === "topP" && oneSampler && settings.temperature !== undefined);
}

/** A penalty of zero asks for nothing, so nothing is lost with it. */
function isNeutral(knob: Knob, settings: Settings): boolean {
  return (knob === "frequencyPenalty" || knob === "presencePenalty") && settings[knob] === 0;
}

/** Brings values from one vendor's range into another's. */
function fitValues(settings: Settings, { target: { dialect }, adjustments }: Fitting): void {
  if (settings.temperature !== undefined && settings.temperature > dialect.maxTemperature) {
    adjustments.hint("temperature", `lowered to ${dialect.maxTemperature}`);
    settings.temperature = dialect.maxTemperature;
  }
  if (settings.serviceTier && settings.serviceTier !== "flex" && settings.serviceTier !== "priority") {
    adjustments.leftOut("service_tier");
    settings.serviceTier = undefined;
  }
  // A digest tells the same users and prompts apart as the long name does.
  for (const knob of ["user", "cacheKey"] as const) {
    const name = settings[knob];
    if (name && name.length > LONGEST_IDENTIFIER) settings[knob] = digest(name, LONGEST_IDENTIFIER);
  }
}

function isSame(a: Reasoning | undefined, b: Reasoning | undefined): boolean {
  return a?.mode === b?.mode && a?.effort === b?.effort && a?.budget === b?.budget && a?.show === b?.show;
}
