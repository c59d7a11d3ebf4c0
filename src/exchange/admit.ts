// The gates that every request for a model passes. One that a gate turns away is put in the request log.
import { type Key, mayUse } from "../accounts/key.ts";
import type { EntryHead } from "../accounts/ledger-entry.ts";
import { GatewayError } from "../conversation/errors.ts";
import { FORMAT_NAMES, type Format } from "../conversation/format.ts";
import type { ClientRequest } from "../conversation/request.ts";
import type { Resolution, ServedModel } from "../routing/served-model.ts";
import { Bill } from "./bill.ts";
import type { Gateway } from "./gateway.ts";

/** Who asks for what. */
export interface Ask extends EntryHead {
  key: Key;
  /** A later step of a client's request that its rate limits have let in already. */
  isFollowUp?: boolean;
}

export interface Access extends Resolution {
  /** The provider account that holds the files which the request names. */
  account: string | undefined;
}

export function askOf(id: string, key: Key, kind: string, request: ClientRequest, isFollowUp?: boolean): Ask {
  const { model, format, stream } = request;
  return { id, key, kind, modelAsked: model, clientFormat: format, streamed: stream, isFollowUp };
}

/** The model that is asked for, if this key may use it through this format. */
export async function chooseModel(gateway: Gateway, ask: Ask): Promise<Resolution> {
  const { key, modelAsked, clientFormat } = ask;
  const resolution = await gateway.router.resolve(modelAsked, (id) => mayUse(key, id));
  const { model } = resolution;
  if (!mayUse(key, model.id)) refuse(gateway, ask, model, notAllowed(model.id));
  if (!model.formats.includes(clientFormat)) refuse(gateway, ask, model, formatNotAccepted(model, clientFormat));
  return resolution;
}

/** Chooses the model, and checks the other models and the provider-side resources that the request names. */
export async function checkAccess(gateway: Gateway, ask: Ask, request: ClientRequest): Promise<Access> {
  const { model, think } = await chooseModel(gateway, ask);
  try {
    for (const name of request.sideModels) checkSideModel(gateway, ask.key, name);
    return { model, think, account: await gateway.checkResources?.(ask.key, request) };
  } catch (error) {
    refuse(gateway, ask, model, error);
  }
}

/** Counts the request against its key's rate limits. The bill must be settled, however the request ends. */
export async function openBill(gateway: Gateway, ask: Ask, model: ServedModel, likelyTokens: number): Promise<Bill> {
  const { accounts } = gateway;
  try {
    const admission = ask.isFollowUp ? accounts.admitUncounted(ask.key) : await accounts.admit(ask.key, likelyTokens);
    return new Bill(gateway, admission, ask, model.id);
  } catch (error) {
    refuse(gateway, ask, model, error);
  }
}

/** Counts a request that costs nothing against the key's rate limit. */
export async function admitFree({ accounts }: Gateway, key: Key): Promise<void> {
  (await accounts.admit(key, 0)).release();
}

/** The provider consults such a model by itself, on the operator's account. */
function checkSideModel({ router }: Gateway, key: Key, name: string): void {
  if (key.admin) return;
  const model = router.find(name)?.model;
  if (!model || !mayUse(key, model.id)) throw notAllowed(name.slice(0, 100));
}

function refuse({ accounts }: Gateway, ask: Ask, model: ServedModel, error: unknown): never {
  if (error instanceof GatewayError) accounts.refusals.record(ask.key, ask, model.id, error);
  throw error;
}

function notAllowed(modelId: string): GatewayError {
  const message = `This key may not use the model ${modelId}. GET /v1/models lists those that it may.`;
  return new GatewayError(403, "model_not_allowed", message, { param: "model" });
}

function formatNotAccepted({ id, formats }: ServedModel, format: Format): GatewayError {
  const accepted = formats.map((name) => FORMAT_NAMES[name]);
  const message = `The model ${id} does not accept ${FORMAT_NAMES[format]} requests. It accepts ${accepted.join(", ")}.`;
  return new GatewayError(400, "format_not_accepted", message, {
    param: "model",
    hints: { accepted_request_formats: accepted },
  });
}
