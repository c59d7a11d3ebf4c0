// The subsets of JSON Schema that OpenAI and Anthropic enforce, and how a schema is brought inside them.
import { isObject, type JsonObject, stringifyJson } from "../conversation/json.ts";
import { asList, asObject, asText } from "../conversation/loose.ts";
import { hasType, mapSchema, someNode } from "../conversation/schema.ts";

export type Subset = "openai" | "anthropic";

const BOUNDS = [
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "multipleOf",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
];
const STRUCTURE = [
  "type",
  "properties",
  "required",
  "additionalProperties",
  "items",
  "enum",
  "const",
  "anyOf",
  "$ref",
  "$defs",
  "definitions",
];
const NOTES = ["title", "description", "default", "$schema", "format", "pattern"];
const KEYWORDS: Record<Subset, Set<string>> = {
  openai: new Set([...STRUCTURE, ...NOTES, ...BOUNDS]),
  anthropic: new Set([...STRUCTURE, ...NOTES, "allOf", "minItems"]),
};
/** Keywords that shape the output. Moving one to a description would give an answer of another shape. */
const SHAPING = ["allOf", "oneOf", "not", "if", "prefixItems", "patternProperties", "dependentSchemas"];
const FORMATS = /^(?:date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;
const UNUSUAL_REGEX = /\(\?<?[=!]|\\[bB1-9]/;

function isObjectNode(node: JsonObject): boolean {
  return hasType(node, "object") || node.properties !== undefined;
}

function takesKeyword(subset: Subset, keyword: string, value: unknown): boolean {
  if (keyword === "format") return FORMATS.test(asText(value)) || (subset === "anthropic" && value === "uri");
  if (keyword === "pattern") return !UNUSUAL_REGEX.test(asText(value));
  if (subset === "anthropic" && keyword === "minItems") return value === 0 || value === 1;
  return KEYWORDS[subset].has(keyword);
}

export function optionalNames(node: JsonObject): string[] {
  const required = new Set(asList(node.required));
  return Object.keys(asObject(node.properties)).filter((name) => !required.has(name));
}

/** Whether the provider would enforce the schema as it stands. */
export function fitsSubset(schema: JsonObject, subset: Subset): boolean {
  if (subset === "openai" ? schema.type !== "object" || schema.anyOf : isRecursive(schema)) return false;
  return !someNode(schema, (node) => breaksSubset(node, subset));
}

function breaksSubset(node: JsonObject, subset: Subset): boolean {
  for (const keyword in node) if (!takesKeyword(subset, keyword, node[keyword])) return true;
  if (isObjectNode(node) && node.additionalProperties !== false) return true;
  if (node.$ref !== undefined && !asText(node.$ref).startsWith("#")) return true;
  if (subset === "openai") return optionalNames(node).length > 0 || isCrowdedReference(node);
  const hasComplexEnum = asList(node.enum).some((value) => typeof value === "object" && value !== null);
  const hasCrowdedUnion = Boolean(node.anyOf && (node.type || node.properties));
  return hasComplexEnum || hasCrowdedUnion || asList(node.allOf).some((part) => asObject(part).$ref);
}

/** OpenAI takes nothing beside a `$ref`, and Pydantic puts a field's description there. */
function isCrowdedReference(node: JsonObject): boolean {
  return node.$ref !== undefined && Object.keys(node).length > 1;
}

function isRecursive(schema: JsonObject): boolean {
  const definitions = { ...asObject(schema.definitions), ...asObject(schema.$defs) };
  const cleared = new Set<JsonObject>();
  const leadsBack = (node: JsonObject, path: JsonObject[]): boolean => {
    if (path.includes(node) || path.length > 100) return true;
    if (cleared.has(node)) return false;
    cleared.add(node);
    return someNode(node, ({ $ref }) => {
      const referred = $ref === "#" ? schema : $ref && definitions[asText($ref).split("/")[2] ?? ""];
      return isObject(referred) && leadsBack(referred, [...path, node]);
    });
  };
  return leadsBack(schema, []);
}

export interface Tightened {
  schema: JsonObject;
  /** The keywords that are now only described, and so no longer enforced. */
  described: Set<string>;
  /** The schemas of optional properties that became required and nullable. A null there stands for their absence. */
  nulled: Set<unknown>;
}

/** Rewrites a schema so that what it allows is also allowed by the original, as far as the subset can say it. */
export function tighten(original: JsonObject, subset: Subset): Tightened {
  const described = new Set<string>();
  const nulled = new Set<unknown>();
  const schema = mapSchema(original, (given) => {
    const node = describeUnenforced(given, subset, described);
    if (subset === "openai" && isCrowdedReference(node) && !node.anyOf) {
      const { $ref, type: _implied, ...notes } = node;
      return { anyOf: [{ $ref }], ...notes };
    }
    if (!isObjectNode(node)) return node;
    // Closing an object that names no properties would leave only `{}`.
    if (node.properties && !isObject(node.additionalProperties)) node.additionalProperties = false;
    return subset === "openai" ? requireAll(node, nulled) : node;
  });
  return { schema, described, nulled };
}

/** A copy of the node, with the keywords that the subset lacks moved into its description. */
function describeUnenforced(given: JsonObject, subset: Subset, described: Set<string>): JsonObject {
  const { oneOf, ...rest } = given;
  const node: JsonObject = oneOf && !given.anyOf ? { ...rest, anyOf: oneOf } : { ...given };
  const notes: string[] = [];
  for (const [keyword, value] of Object.entries(node)) {
    if (takesKeyword(subset, keyword, value) || SHAPING.includes(keyword)) continue;
    delete node[keyword];
    notes.push(`${keyword}: ${stringifyJson(value)}`);
    described.add(keyword);
  }
  if (notes.length) node.description = `${asText(node.description)} (${notes.join(", ")})`.trim();
  return node;
}

function requireAll(node: JsonObject, nulled: Set<unknown>): JsonObject {
  const optional = optionalNames(node);
  if (optional.length === 0) return node;
  const properties = new Map(Object.entries(asObject(node.properties)));
  for (const name of optional) {
    if (isNullable(asObject(properties.get(name)))) continue;
    const orNull = { anyOf: [properties.get(name), { type: "null" }] };
    nulled.add(orNull);
    properties.set(name, orNull);
  }
  return { ...node, properties: Object.fromEntries(properties), required: [...properties.keys()] };
}

function isNullable(node: JsonObject): boolean {
  return hasType(node, "null") || asList(node.anyOf).some((option) => hasType(asObject(option), "null"));
}

/** Puts a schema under one property of an object, for providers that take nothing else at the root. */
export function wrapSchema(schema: JsonObject, property: string): JsonObject {
  const moved = mapSchema(schema, (node) => {
    const reference = asText(node.$ref);
    return /^#(?!\/(?:\$defs|definitions)\/)/.test(reference)
      ? { ...node, $ref: `#/properties/${property}${reference.slice(1)}` }
      : node;
  });
  const { $defs, definitions, $schema: _version, ...inner } = moved;
  const root = { type: "object", properties: { [property]: inner }, required: [property], additionalProperties: false };
  return Object.assign(root, $defs ? { $defs } : {}, definitions ? { definitions } : {});
}
