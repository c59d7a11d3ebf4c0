import { findModel } from "../../catalog/catalog.ts";
import type { Target } from "../../catalog/target.ts";
import { type Adjustment, Adjustments } from "../../conversation/adjustments.ts";
import { GatewayError, invalidRequest } from "../../conversation/errors.ts";
import type { Format } from "../../conversation/format.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asObject } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { PLACEHOLDER } from "../../formats/gemini/signatures.ts";
import { CODECS } from "../../formats/index.ts";
import { Translation } from "../../translation/translate-request.ts";
import { parsed } from "../plain-json.ts";
import { targetFor } from "../targets.ts";
import { reportFields } from "./fields.ts";
import { simplify } from "./plain-form.ts";
import { reportReshaping } from "./reshaping.ts";
import { HISTORY_FIELDS, readSource, type Source, type SourceOptions, sourceOf, without } from "./source.ts";
import { missingTurn, withoutStandIns, withStandIns } from "./stand-ins.ts";
import { reportUnread } from "./unread.ts";
import { checkAsGiven, checkRules } from "./validate.ts";

export interface ConvertOptions extends SourceOptions {
  to: Format;
  /** Fits the result to this model, and checks it by this model's rules. Without it, the format's general rules apply. */
  model?: string;
  /** Spaces for each level of the JSON text. */
  indent?: number;
}

export interface Converted {
  /** The result as JSON text, in which no number is rounded. */
  json: string;
  adjustments: Adjustment[];
}

/** The gateway refuses to drop these, as a caller awaits their effect. In a file they are left out, and reported. */
const SEVERAL_ANSWERS_OR_ODDS = ["n", "logprobs", "top_logprobs"];
const IN_GEMINI = { candidateCount: undefined, responseLogprobs: undefined, logprobs: undefined };

/** Rewrites a request or a stored history in another format. Throws unless the result is valid there. */
export function convert(given: object | string, options: ConvertOptions): Converted {
  return converter(options)(parsed(given));
}

/** The same, for many parsed values with one set of options. */
export function converter(options: ConvertOptions): (value: unknown) => Converted {
  const target = targetFor(options.to, options.model);
  return (value) => {
    const source = sourceOf(value, options);
    const adjustments = new Adjustments();
    const { body, check } = (source.format === options.to ? mend : translate)(source, target, adjustments);
    nameModel(body, source, options, adjustments);
    if (options.keep) copyKept(asObject(value), options.keep, body);
    const json = stringifyJson(source.isList ? asListIfPossible(body, options.to) : body, options.indent);
    check(json);
    if (target.traits.reasoning?.signsCalls && json.includes(PLACEHOLDER))
      adjustments.recovery("thoughtSignature", "Google's placeholder stands on calls that Gemini did not make");
    return { json, adjustments: adjustments.list };
  };
}

interface Draft {
  body: JsonObject;
  check(json: string): void;
}

/** Within one format, only what the model would refuse is changed. */
function mend(source: Source, target: Target, adjustments: Adjustments): Draft {
  const translation = new Translation(readSource(source), target);
  if (!translation.passThrough) return translate(source, target, adjustments);
  for (const adjustment of translation.fitting.adjustments.list) adjustments.add(adjustment);
  const { members } = translation;
  const body: JsonObject = { ...source.body, ...members, stream_options: source.body.stream_options };
  const mended = { ...source, body: { ...body } };
  if (source.format === "messages" && source.isHistory && !source.hasLimit) body.max_tokens = undefined;
  if ("max_completion_tokens" in members && source.body.max_tokens && !members.max_tokens)
    adjustments.hint("max_tokens", "now max_completion_tokens");
  return { body, check: () => checkAsGiven(mended, target) };
}

function translate(source: Source, target: Target, adjustments: Adjustments): Draft {
  const { format } = target.dialect;
  const client = readSource(withOneAnswer(source));
  if (source.isHistory) client.turns = withStandIns(client.turns);
  const { request, members, fitting } = fit(client, target);
  for (const adjustment of fitting.adjustments.list) if (adjustment.field !== "store") adjustments.add(adjustment);
  const body = source.isHistory
    ? CODECS[format].provider.writeRequest({ ...request, turns: withoutStandIns(request.turns) }, target)
    : { ...members };
  undoGatewayDefaults(body, source, format, adjustments);
  simplify(body, format, source);
  reportFields(source, body, format, adjustments);
  reportReshaping(client, request, target, adjustments);
  reportUnread(source, adjustments);
  return { body, check: (json) => checkRules(members, json, target) };
}

function fit(client: ClientRequest, target: Target): Translation {
  try {
    return new Translation(client, target);
  } catch (error) {
    if (error instanceof GatewayError && error !== client.obstacle && missingTurn(client.turns))
      error.message += " If this is a stored history, pass --as history.";
    throw error;
  }
}

function withOneAnswer(source: Source): Source {
  const { body } = source;
  if (body.generationConfig)
    return { ...source, body: { ...body, generationConfig: { ...asObject(body.generationConfig), ...IN_GEMINI } } };
  return { ...source, body: without(body, SEVERAL_ANSWERS_OR_ODDS) };
}

/** The gateway asks for usage, and for nothing to be stored. A converted file says only what its source said. */
function undoGatewayDefaults(body: JsonObject, source: Source, format: Format, adjustments: Adjustments): void {
  if (format === "chat") body.stream_options = undefined;
  if (format === "chat" || format === "responses") body.store = source.body.store ?? undefined;
  if (format === "responses" && !source.isHistory && body.store === undefined)
    adjustments.hint("store", "not set, and Responses stores by default: add store: false to keep nothing");
  if (format !== "messages" || source.hasLimit) return;
  if (source.isHistory) body.max_tokens = undefined;
  else adjustments.hint("max_tokens", `set to ${body.max_tokens}, as Messages requires a limit`);
}

const OWN_VENDORS: Partial<Record<Format, string>> = { responses: "openai", messages: "anthropic" };

function nameModel(body: JsonObject, source: Source, options: ConvertOptions, adjustments: Adjustments): void {
  const model = source.isHistory && !source.model ? undefined : (options.model ?? source.model);
  body.model = options.to === "gemini" ? undefined : model;
  if (options.to === "gemini") {
    if (source.model && !options.keep?.includes("model"))
      adjustments.hint("model", "left out: Gemini takes it in the URL");
  } else if (!model && !source.isHistory) {
    throw invalidRequest("model", `is required in a ${options.to} request. Pass --model, or --as history.`);
  } else if (source.model && model !== source.model) adjustments.hint("model", `set to ${model}`);
  else if (model && !options.model && source.format !== options.to && OWN_VENDORS[options.to]) {
    const vendor = findModel(model)?.vendor;
    if (vendor && vendor !== OWN_VENDORS[options.to])
      adjustments.hint("model", `still ${model}, which takes this format only through a gateway`);
  }
}

function copyKept(given: JsonObject, names: readonly string[], body: JsonObject): void {
  for (const name of names) {
    if (!Object.hasOwn(given, name)) continue;
    if (body[name] !== undefined && body[name] !== given[name])
      throw invalidRequest(name, "would replace the result's own member. Take it out of --keep, or rename it.");
    body[name] = given[name];
  }
}

/** Messages and Gemini keep the system prompt beside the list. */
function asListIfPossible(body: JsonObject, format: Format): unknown {
  const field = HISTORY_FIELDS[format];
  for (const name in body) if (name !== field && body[name] !== undefined) return body;
  return body[field];
}
