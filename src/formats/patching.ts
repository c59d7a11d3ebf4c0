import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, unlessEmpty } from "../conversation/json.ts";
import { asObject } from "../conversation/loose.ts";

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
