import { isObject, type JsonObject } from "../conversation/json.ts";
import { asList, asObject, asText } from "../conversation/loose.ts";
import type { Tightened } from "./strict-schemas.ts";

/** Removes from an answer the nulls that stand for an optional property's absence. */
export function withoutAbsent(answer: unknown, { schema: root, nulled }: Tightened): unknown {
  const restore = (value: unknown, schemas: unknown[]): unknown => {
    if (!isObject(value) && !Array.isArray(value)) return value;
    const nodes = alternativesOf(schemas, root);
    if (Array.isArray(value)) {
      const itemSchemas = nodes.map(({ items }) => items);
      return value.map((item) => restore(item, itemSchemas));
    }
    const shapes = nodes.map(({ properties }) => asObject(properties)).filter((shape) => hasAll(shape, value));
    const members = Object.entries(value).flatMap(([name, member]) => {
      const options = shapes.map((shape) => shape[name]);
      const isAbsent = member === null && options.some((option) => nulled.has(option));
      return isAbsent ? [] : [[name, restore(member, options)]];
    });
    return Object.fromEntries(members);
  };
  return restore(answer, [root]);
}

function hasAll(shape: JsonObject, value: JsonObject): boolean {
  return Object.keys(value).every((name) => Object.hasOwn(shape, name));
}

/** The given schemas, and all that their `$ref` and `anyOf` lead to. */
function alternativesOf(schemas: unknown[], root: JsonObject): JsonObject[] {
  const found = new Set(schemas.map(asObject));
  for (const { $ref, anyOf } of found) {
    for (const option of asList(anyOf)) found.add(asObject(option));
    const [, ...steps] = asText($ref).split("/");
    if ($ref) found.add(steps.reduce((node, step) => asObject(node[step]), root));
  }
  return [...found];
}
