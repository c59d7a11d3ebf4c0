import type { JsonObject } from "../../conversation/json.ts";
import { asObjects } from "../../conversation/loose.ts";
import { mapSchema } from "../../conversation/schema.ts";
import { camelCased } from "./protobuf.ts";

const COUNTS = ["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

/** Gemini takes upper-case types in its JSON Schema fields too, and nobody else does. */
export function readJsonSchema(schema: JsonObject): JsonObject {
  return mapSchema(schema, (node) => {
    const { type } = node;
    return typeof type === "string" && type !== type.toLowerCase() ? { ...node, type: type.toLowerCase() } : node;
  });
}

/** Turns Gemini's subset of OpenAPI into JSON Schema. */
export function readOpenApiSchema(schema: JsonObject): JsonObject {
  return mapSchema(schema, (given) => {
    const { nullable, propertyOrdering: _order, example, ...node } = camelCased(given);
    if (given.any_of && Array.isArray(node.anyOf)) node.anyOf = asObjects(node.anyOf).map(readOpenApiSchema);
    for (const name of COUNTS) if (typeof node[name] === "string") node[name] = Number(node[name]);
    if (typeof node.type === "string") node.type = node.type.toLowerCase();
    if (node.type === "type_unspecified") delete node.type;
    if (node.format === "enum") delete node.format;
    if (example !== undefined) node.examples = [example];
    // Enum values are always strings here, even those of a number.
    if (Array.isArray(node.enum) && (node.type === "integer" || node.type === "number")) {
      node.enum = node.enum.map((value) => (typeof value === "string" ? Number(value) : value));
    }
    return nullable === true ? allowNull(node) : node;
  });
}

function allowNull(node: JsonObject): JsonObject {
  if (Array.isArray(node.anyOf)) return { ...node, anyOf: [...node.anyOf, { type: "null" }] };
  if (!node.type) return node;
  return { ...node, type: [node.type, "null"], ...(Array.isArray(node.enum) && { enum: [...node.enum, null] }) };
}
