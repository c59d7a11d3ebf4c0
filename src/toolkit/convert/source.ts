import { invalidRequest } from "../../conversation/errors.ts";
import type { Format } from "../../conversation/format.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { camelCased } from "../../formats/gemini/protobuf.ts";
import { CODECS } from "../../formats/index.ts";
import { ANY_MODEL, knownFormat } from "../targets.ts";
import { detectFormat } from "./detect.ts";
import { STAND_IN } from "./stand-ins.ts";

export const HISTORY_FIELDS = { chat: "messages", responses: "input", messages: "messages", gemini: "contents" };

export interface SourceOptions {
  /** Without it, the shape decides. */
  from?: Format;
  /** A `request` is ready to send, and a `history` may end anywhere. Without this, a model or an output limit makes a request. */
  as?: "request" | "history";
  /** Top-level members of your own, such as an id. They are not judged, and are copied into a result. */
  keep?: readonly string[];
}

/** A request or a stored history, as it was given. */
export interface Source {
  format: Format;
  /** A bare list is put under its format's field. */
  body: JsonObject;
  isList: boolean;
  isHistory: boolean;
  model?: string;
  hasLimit: boolean;
}

export function sourceOf(raw: unknown, { from, as, keep }: SourceOptions): Source {
  if (!Array.isArray(raw) && !isObject(raw)) throw invalidRequest("", "Expected a request, or a list of messages.");
  // A model that is kept still says that this is a request, and for which model.
  const value =
    keep && isObject(raw)
      ? without(
          raw,
          keep.filter((name) => name !== "model"),
        )
      : raw;
  const isList = Array.isArray(value);
  const format = from ? knownFormat(from) : detectFormat(value);
  const field = HISTORY_FIELDS[format];
  const given = isList ? { [field]: value } : value;
  if (given[field] === undefined)
    throw invalidRequest(field, `is required in the ${format} format. Check --from, or leave it out.`);
  const body = format === "gemini" ? inCamelCase(given) : given;
  const model = asText(body.model).replace(/^models\//, "") || undefined;
  const hasLimit = Boolean(
    body.max_tokens ??
      body.max_completion_tokens ??
      body.max_output_tokens ??
      asObject(body.generationConfig).maxOutputTokens,
  );
  return { format, body, isList, isHistory: as ? as === "history" : !model && !hasLimit, model, hasLimit };
}

export function without(body: JsonObject, names: readonly string[]): JsonObject {
  if (!names.some((name) => name in body)) return body;
  return Object.fromEntries(Object.entries(body).filter(([name]) => !names.includes(name)));
}

function inCamelCase(given: JsonObject): JsonObject {
  const body = camelCased(given);
  return isObject(body.generationConfig) ? { ...body, generationConfig: camelCased(body.generationConfig) } : body;
}

/** Reads it with the gateway's codec, which takes only whole requests. */
export function readSource({ format, body, isHistory, hasLimit }: Source): ClientRequest {
  const whole: JsonObject = { model: ANY_MODEL, ...body };
  whole.model ??= ANY_MODEL;
  if (format === "messages" && !hasLimit) whole.max_tokens ??= 1;
  const history = body[HISTORY_FIELDS[format]];
  if (isHistory && Array.isArray(history) && history.length === 0) {
    const said = format === "gemini" ? { parts: [{ text: STAND_IN }] } : { content: STAND_IN };
    whole[HISTORY_FIELDS[format]] = [{ role: "user", ...said }];
  }
  const request = CODECS[format].client.readRequest(whole);
  if (!hasLimit) request.settings.maxOutputTokens = undefined;
  return request;
}
