import type { Target } from "../../catalog/target.ts";
import { GatewayError } from "../../conversation/errors.ts";
import type { Format } from "../../conversation/format.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asList } from "../../conversation/loose.ts";
import type { Turn } from "../../conversation/turns.ts";
import { CODECS } from "../../formats/index.ts";
import { refusalOf } from "../../simulator/validate.ts";
import { parsed, plainCopy } from "../plain-json.ts";
import { ANY_MODEL, targetFor } from "../targets.ts";
import { HISTORY_FIELDS, readSource, type Source, type SourceOptions, sourceOf } from "./source.ts";
import { missingTurn, withoutStandIns } from "./stand-ins.ts";

export interface ValidateOptions extends SourceOptions {
  /** Adds this model's own rules to those of the format. */
  model?: string;
}

/** Why a provider would refuse this request, or the next request of this history. Undefined if it would not. */
export function validate(given: object | string, options: ValidateOptions = {}): string | undefined {
  try {
    validator(options)(parsed(given));
    return undefined;
  } catch (error) {
    if (error instanceof GatewayError) return error.message;
    throw error;
  }
}

/** Judges many parsed values as they are, in their own formats. Throws for one that would be refused. */
export function validator(options: ValidateOptions): (value: unknown) => void {
  const targets: Partial<Record<Format, Target>> = {};
  return (value) => {
    const source = sourceOf(value, options);
    const target = targets[source.format] ?? targetFor(source.format, options.model);
    targets[source.format] = target;
    checkAsGiven(source, target);
  };
}

export function checkAsGiven(source: Source, target: Target): void {
  const body = { ...source.body };
  const field = HISTORY_FIELDS[source.format];
  if (source.isHistory) {
    if (source.format === "messages") body.max_tokens ??= target.dialect.requiredOutputLimit;
    const added = missingItems(withoutStandIns(readSource(source).turns), target);
    if (added.length) body[field] = [...asList(body[field]), ...added];
  }
  checkRules(body, stringifyJson(source.body), target);
}

/** The missing turn in the history's own format. A result is written after its call, whose name and kind it may need. */
function missingItems(turns: Turn[], target: Target): readonly unknown[] {
  const next = missingTurn(turns);
  if (!next) return [];
  const { format } = target.dialect;
  const write = (some: Turn[]) => {
    const request = { model: target.model, stream: false, turns: some, tools: [], settings: {} };
    return asList(CODECS[format].provider.writeRequest(request, target)[HISTORY_FIELDS[format]]);
  };
  const asking = turns.filter(({ role }) => role === "assistant").slice(-1);
  return write([...asking, next]).slice(write(asking).length);
}

/** Throws unless the target would take the body. The rules are the simulator's, which shares no code with the codecs. */
export function checkRules(given: JsonObject, raw: string, { model, dialect, traits }: Target): void {
  const { format, vendor } = dialect;
  const body = plainCopy(given);
  if (format !== "gemini") body.model = model;
  const server = format === "chat" && vendor !== "openai" ? vendor : undefined;
  const refusal = refusalOf({ format, model, body, raw, dialect: server });
  if (!refusal) return;
  const judge = traits.vendor ? model : `The ${format} API`;
  const cause = model === ANY_MODEL ? refusal.message.replaceAll(ANY_MODEL, "a model of this API") : refusal.message;
  throw new GatewayError(400, "invalid_request", `${judge} would refuse this: ${cause}`, {
    param: refusal.complaint.param,
  });
}
