// Keeps each key to the provider-side resources that are its own or granted to it.
import { isGranted, type Key } from "../accounts/key.ts";
import { GatewayError, invalidRequest } from "../conversation/errors.ts";
import { FORMATS } from "../conversation/format.ts";
import type { JsonObject } from "../conversation/json.ts";
import { asObject, asText } from "../conversation/loose.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { Gateway } from "../exchange/gateway.ts";
import type { Channel, ServedModel } from "../routing/served-model.ts";
import type { ResourceRow } from "../store/areas/resources.ts";
import type { Write } from "../store/writes.ts";
import { findReferences, type Reference } from "./references.ts";
import { type NewResource, registryOf, unknownResource } from "./registry.ts";

const MOST_REFERENCES = 4096;
/** No provider keeps a container for longer. */
const CONTAINER_LIFE_MS = 30 * 24 * 3_600_000;

type Guarded = Pick<ClientRequest, "format" | "model" | "body"> & Partial<ClientRequest>;

/** Throws unless the key may use all that the request names. Gives the account that the request must go to, if any. */
export function checkResources(gateway: Gateway, key: Key, request: Guarded): Promise<string | undefined> | undefined {
  const references = referencesOf(request);
  return references.length ? judge(gateway, key, references, gateway.router.find(request.model)?.model) : undefined;
}

function referencesOf({ format, body, turns = [], translatedHistory }: Guarded): Reference[] {
  const references = findReferences(format, body);
  if (!translatedHistory) return references;
  // What a carrier holds goes to its provider as it is, and the client could have written it.
  for (const { parts } of turns) {
    for (const part of parts) {
      const native = "native" in part ? part.native : undefined;
      const origin = native && FORMATS.find((name) => native.origin.startsWith(name));
      if (origin) findReferences(origin, native.data, references);
    }
  }
  return references;
}

async function judge(gateway: Gateway, key: Key, references: Reference[], model: ServedModel | undefined) {
  const ids = [...new Set(references.map(({ id }) => id))];
  if (ids.length > MOST_REFERENCES)
    throw invalidRequest("", `A request may name at most ${MOST_REFERENCES} files and other stored resources.`);
  const rows = await registryOf(gateway).withIds(ids);
  const recorded = new Set(rows.map(({ id }) => id));
  const own = new Map(rows.filter(({ key_id }) => key_id === key.id).map((row) => [row.id, row]));
  const channels = model?.channels ?? [];
  const mayReachGemini = [...channels, ...(model?.fallbacks ?? []).flatMap((other) => other.channels)].some(
    ({ formats }) => formats.includes("gemini"),
  );

  let pin: ResourceRow | undefined;
  let preferred: string | undefined;
  for (const reference of references) {
    const { id, field, sort, isOutput } = reference;
    const row = own.get(id);
    if (!row) {
      if (sort !== "lookalike" || mayReachGemini) requireGrant(key, reference, recorded.has(id));
      continue;
    }
    const isReachable = channels.some(({ account }) => account === row.account);
    // A history that mentions a container may still move on to another model.
    if (isOutput) preferred = isReachable ? row.account : preferred;
    else if (!isReachable) throw unreachable(field, `${model?.id} cannot reach ${id}, which ${holderOf(row)} holds.`);
    else if (pin && pin.account !== row.account)
      throw unreachable(field, `${pin.id} and ${id} are held by different provider accounts.`);
    else pin = row;
  }
  return pin?.account ?? preferred;
}

/** No grant opens what another key owns. Even the admin key needs one for a file that the gateway does not know. */
function requireGrant(key: Key, { id, field, sort }: Reference, isAnothers: boolean): void {
  if (!isAnothers && isGranted(sort === "hosted" ? key : { ...key, admin: false }, id)) return;
  if (sort !== "hosted") throw unknownResource(id, field);
  const message = `${field}: this key may not use ${JSON.stringify(id.slice(0, 200))}. Ask the operator to add it to the key's grants.`;
  throw new GatewayError(403, "resource_not_granted", message, { param: field });
}

function holderOf({ account }: ResourceRow): string {
  return `the provider "${account.slice(0, account.lastIndexOf("/"))}"`;
}

function unreachable(param: string, problem: string): GatewayError {
  const advice = "Send the data inline, or upload it where this model is served (see the dragoman-provider header).";
  return new GatewayError(400, "resource_unreachable", `${param}: ${problem} ${advice}`, { param });
}

/** Makes the key the owner of the containers and files that these parts of a provider's reply have created. */
export function adoptResources(
  gateway: Gateway,
  key: Key,
  request: ClientRequest,
  { account }: Channel,
  frames: readonly JsonObject[],
): Write[] {
  const mentioned = frames.flatMap(createdIn).filter(({ id }) => id);
  if (mentioned.length === 0) return [];
  // What the key was only granted does not become its own.
  const named = new Set(referencesOf(request).map(({ id }) => id));
  const created = new Map<string, NewResource>();
  for (const { id, field } of mentioned) {
    if (named.has(id)) continue;
    const facts =
      field === "file_id"
        ? { kind: "anthropic_file" as const, description: { id, type: "file" } }
        : { kind: "container" as const, description: {}, expiresAt: Date.now() + CONTAINER_LIFE_MS };
    created.set(id, { id, account, ...facts });
  }
  return [...created.values()].flatMap((resource) => registryOf(gateway).claim(key, resource));
}

/** Only where the provider itself writes: a model can put any id in a tool's input. */
function createdIn(frame: JsonObject): Pick<Reference, "id" | "field">[] {
  const { container } = asObject(frame.message ?? frame.delta ?? frame);
  const outputs = [
    ...findReferences("messages", [frame.content, frame.content_block]),
    ...findReferences("responses", [frame.output, frame.item]),
  ];
  return [{ id: asText(asObject(container).id), field: "container" }, ...outputs.filter(({ isOutput }) => isOutput)];
}
