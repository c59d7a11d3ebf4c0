import { isObject } from "../conversation/json.ts";

/** Passes every member at every depth through `rewrite`, which gives its new name, or undefined to remove it. */
export function renameMembers(value: unknown, rewrite: (name: string, member: unknown) => string | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => renameMembers(item, rewrite));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, member]) => {
      const renamed = rewrite(name, member);
      return renamed === undefined ? [] : [[renamed, renameMembers(member, rewrite)]];
    }),
  );
}
