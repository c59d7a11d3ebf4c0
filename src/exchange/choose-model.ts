import { type Key, mayUse } from "../accounts/key.ts";
import { GatewayError } from "../conversation/errors.ts";
import { FORMAT_NAMES, type Format } from "../conversation/format.ts";
import type { Resolution, ServedModel } from "../routing/served-model.ts";
import type { Gateway } from "./gateway.ts";

/** The model that a name stands for, if this key may use it through this format. */
export async function chooseModel({ router }: Gateway, key: Key, name: string, format: Format): Promise<Resolution> {
  const resolution = await router.resolve(name, (id) => mayUse(key, id));
  const { model } = resolution;
  checkPermission(key, model.id);
  if (!model.formats.includes(format)) throw formatNotAccepted(model, format);
  return resolution;
}

export function checkPermission(key: Key, modelId: string): void {
  if (mayUse(key, modelId)) return;
  const message = `This key may not use the model ${modelId}. GET /v1/models lists those that it may.`;
  throw new GatewayError(403, "model_not_allowed", message, { param: "model" });
}

function formatNotAccepted({ id, formats }: ServedModel, format: Format): GatewayError {
  const accepted = formats.map((name) => FORMAT_NAMES[name]);
  const message = `The model ${id} does not accept ${FORMAT_NAMES[format]} requests. It accepts ${accepted.join(", ")}.`;
  return new GatewayError(400, "format_not_accepted", message, {
    param: "model",
    hints: { accepted_request_formats: accepted },
  });
}
