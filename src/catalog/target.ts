import type { Format } from "../conversation/format.ts";
import type { Dialect } from "./dialect.ts";
import { dialectOf, type Server } from "./dialects.ts";
import type { ModelTraits } from "./model.ts";

/** A model as reached through one format on one server: all that translation needs to know. */
export interface Target {
  /** The model's name on that server. */
  model: string;
  traits: ModelTraits;
  dialect: Dialect;
  /** Reasoning that carries this origin may be sent here. */
  origin: string;
}

export function targetOf(format: Format, model: string, traits: ModelTraits, server: Server): Target {
  const dialect = dialectOf(format, server, traits.vendor);
  return { model, traits, dialect, origin: `${format}:${signerOf(dialect, traits, server)}` };
}

/** Another maker's model behind a vendor's format signs its own reasoning. */
function signerOf(dialect: Dialect, traits: ModelTraits, server: Server): string {
  if (!dialect.vendor) return server.name;
  const imitatesFormat = server.type === "openai-compatible" && dialect.format !== "chat";
  return traits.vendor ?? (imitatesFormat ? server.name : dialect.vendor);
}
