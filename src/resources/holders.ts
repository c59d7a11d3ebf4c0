// The provider accounts that hold files and caches, and the calls to them.
import { mayUse } from "../accounts/key.ts";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import type { Gateway } from "../exchange/gateway.ts";
import type { RequestHeaders, ResourceRequest, ResourceResponse } from "../providers/provider.ts";
import type { Channel } from "../routing/served-model.ts";
import type { ResourceRow } from "../store/areas/resources.ts";
import type { Collection } from "./collections.ts";
import { accepted, type Caller } from "./side-call.ts";

export type Holder = Pick<Channel, "account" | "provider" | "credential">;

const PROVIDER_HEADER = "dragoman-provider";
const PROTOCOL_HEADER = /^anthropic-(?:version|beta)$/;

/** Whether a new resource of the collection may be made on a channel, given the provider that the client may name. */
export function canHold({ headers }: Caller, { holders, format }: Collection): (channel: Channel) => boolean {
  const named = headers[PROVIDER_HEADER];
  return ({ provider: { name, type, formats } }) => {
    if (named === undefined) return holders.includes(type);
    return name === named && (holders.includes(type) || (type === "openai-compatible" && formats.includes(format)));
  };
}

/** The account to upload to: a healthy one, of the first model that the key may use on a provider that keeps files. */
export function chooseHolder(caller: Caller, collection: Collection): Holder {
  const { gateway, key, headers } = caller;
  const accepts = canHold(caller, collection);
  const models = gateway.router.list().filter(({ id, channels }) => mayUse(key, id) && channels.some(accepts));
  const model = models.find(({ kind }) => kind !== "embedding") ?? models[0];
  const first = model?.channels.find(accepts);
  if (model && first)
    return gateway.router.route(model, 0, undefined, (each) => each.model === model && accepts(each)).next() ?? first;
  const wanted = `provider of type ${collection.holders.join(" or ")} that serves a model of this key's`;
  if (headers[PROVIDER_HEADER] !== undefined) throw invalidRequest(PROVIDER_HEADER, `names no ${wanted}.`);
  throw new GatewayError(400, "unsupported_operation", `There is no ${wanted}. Send the data inline, as base64.`);
}

export function holderAt({ router }: Gateway, { id, account }: ResourceRow): Holder {
  const channels = router.list().flatMap((model) => model.channels);
  const holder = channels.find((channel) => channel.account === account);
  if (holder) return holder;
  throw new GatewayError(404, "not_found", `The provider account that holds ${id} is no longer in the settings.`);
}

/** Throws the provider's error, if it answers with one. */
export async function askHolder(
  { headers: given, signal }: Caller,
  { provider, credential }: Holder,
  request: Omit<ResourceRequest, "credential" | "signal">,
): Promise<ResourceResponse> {
  const headers = { ...(request.format === "messages" && pickHeaders(given, PROTOCOL_HEADER)), ...request.headers };
  return accepted(provider, request.format, await provider.request({ ...request, headers, credential, signal }));
}

export function pickHeaders(headers: Caller["headers"], names: RegExp): RequestHeaders {
  const picked = Object.entries(headers).filter(([name, value]) => value !== undefined && names.test(name));
  return Object.fromEntries(picked.map(([name, value]) => [name, String(value)]));
}
