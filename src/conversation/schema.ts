import { isObject, type JsonObject } from "./json.ts";

const HOLDS_NAMED_SCHEMAS = ["properties", "$defs", "definitions", "patternProperties"];
const HOLDS_SCHEMAS = ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"];

/** Rewrites each node of a JSON Schema, children first. A node is copied only where something in it changes. */
export function mapSchema(schema: JsonObject, rewrite: (node: JsonObject) => JsonObject): JsonObject {
  const visit = (value: unknown): unknown => (isObject(value) ? mapSchema(value, rewrite) : value);
  let node = schema;
  for (const keyword of HOLDS_NAMED_SCHEMAS) {
    const members = schema[keyword];
    if (!isObject(members)) continue;
    const mapped = Object.entries(members).map(([name, child]) => [name, visit(child)] as const);
    if (mapped.some(([name, child]) => child !== members[name])) {
      node = { ...node, [keyword]: Object.fromEntries(mapped) };
    }
  }
  for (const keyword of HOLDS_SCHEMAS) {
    const held = schema[keyword];
    if (Array.isArray(held)) {
      const mapped = held.map(visit);
      if (mapped.some((child, index) => child !== held[index])) node = { ...node, [keyword]: mapped };
    } else if (isObject(held)) {
      const mapped = visit(held);
      if (mapped !== held) node = { ...node, [keyword]: mapped };
    }
  }
  return rewrite(node);
}

export function someNode(schema: JsonObject, test: (node: JsonObject) => boolean): boolean {
  let found = false;
  mapSchema(schema, (node) => {
    found ||= test(node);
    return node;
  });
  return found;
}

export function hasType(node: JsonObject, type: string): boolean {
  return node.type === type || (Array.isArray(node.type) && node.type.includes(type));
}
