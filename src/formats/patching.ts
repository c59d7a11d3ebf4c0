import { isDeepStrictEqual } from "node:util";
import type { Target } from "../catalog/target.ts";
import { isObject, type JsonObject, unlessEmpty } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";
import type { ClientRequest, Settings } from "../conversation/request.ts";

/** The members to change so that a request has the fitted settings, and the name that the provider knows the model by. */
export function mendSettings(
  { body, settings: asked }: ClientRequest,
  settings: Settings,
  target: Target,
  write: (settings: Settings, target: Target) => JsonObject,
): JsonObject {
  const changes = settings === asked ? {} : changedMembers(body, write(asked, target), write(settings, target));
  if (body.model !== target.model) changes.model = target.model;
  return changes;
}

/**
 * The members of `original` to change, given how its settings are written before and after fitting. Only what differs
 * between the two is touched, so fields that the gateway does not know survive at every depth.
 */
export function changedMembers(original: JsonObject, before: JsonObject, after: JsonObject): JsonObject {
  const changes: JsonObject = {};
  for (const name of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [was, now] = [before[name], after[name]];
    if (isDeepStrictEqual(was, now)) continue;
    const member = original[name];
    const keepsKind = isObject(member) && member.type === asObject(now).type;
    changes[name] = keepsKind
      ? unlessEmpty({ ...member, ...changedMembers(member, asObject(was), asObject(now)) })
      : now;
  }
  return changes;
}
