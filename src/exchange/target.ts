import { type Target, targetOf } from "../catalog/target.ts";
import type { Format } from "../conversation/format.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { Channel } from "../routing/served-model.ts";
import { chooseFormat } from "../translation/choose-format.ts";

const targets = new WeakMap<Channel, Partial<Record<Format, Target>>>();

/** The model behind a channel, as reached in the format that suits the request best. */
export function targetFor(channel: Channel, request: ClientRequest): Target {
  return targetOn(channel, chooseFormat(request, channel.formats, channel.traits));
}

export function targetOn(channel: Channel, format: Format): Target {
  const known = targets.get(channel) ?? {};
  if (known[format]) return known[format];
  const { name, type, settings } = channel.provider;
  known[format] = targetOf(format, channel.upstreamModel, channel.traits, {
    name,
    type,
    dialect: settings.dialect,
    baseUrl: settings.base_url,
  });
  targets.set(channel, known);
  return known[format];
}
