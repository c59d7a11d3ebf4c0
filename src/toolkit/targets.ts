import { catalogModels, traitsOf } from "../catalog/catalog.ts";
import { nearestNames } from "../catalog/suggest.ts";
import { type Target, targetOf } from "../catalog/target.ts";
import { invalidRequest } from "../conversation/errors.ts";
import { FORMATS, type Format } from "../conversation/format.ts";

/** Stands in for the model where none is named. It is in no table, so only a format's general rules apply to it. */
export const ANY_MODEL = "any-model";

/** The model on its maker's own server, where there are no settings to say otherwise. */
export function targetFor(format: Format, model = ANY_MODEL): Target {
  const traits = traitsOf(model, knownFormat(format));
  const isOpenAi = !traits.vendor || traits.vendor === "openai";
  const target = targetOf(format, model, traits, { name: "", type: isOpenAi ? "openai" : "openai-compatible" });
  if (traits.vendor) return target;
  const { dialect } = target;
  return {
    ...target,
    traits: { ...traits, quirks: { verbosity: true, chatWebSearch: true } },
    // Of Chat's two names for the output limit, this is the one that every compatible server takes.
    dialect: { ...dialect, chat: dialect.chat && { ...dialect.chat, outputLimit: "max_tokens" } },
  };
}

/** The catalog's model that a misspelt name may have meant. */
export function nearestModel(name: string): string | undefined {
  const ids = catalogModels().map(({ id }) => id);
  return nearestNames(name, ids)[0];
}

/** For callers without types. */
export function knownFormat(format: Format): Format {
  if (FORMATS.includes(format)) return format;
  throw invalidRequest("", `"${format}" is not a format. Use one of ${FORMATS.join(", ")}.`);
}
