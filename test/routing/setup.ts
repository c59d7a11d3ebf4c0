import { GatewayError } from "../../src/conversation/errors.ts";
import { createProviders } from "../../src/providers/index.ts";
import { Router } from "../../src/routing/router.ts";
import { parseSettings } from "../../src/settings/load.ts";

/** A router whose providers are never called. `lists` stands in for the model lists of compatible servers. */
export function routerFor(file, lists = {}, previous = undefined) {
  const settings = parseSettings(file);
  const providers = createProviders(settings, {});
  for (const [name, listModels] of Object.entries(lists)) providers.get(name).listModels = listModels;
  return new Router(settings, providers, previous);
}

export const failure = (status, code, details = {}) => new GatewayError(status, code, `It said ${code}.`, details);
