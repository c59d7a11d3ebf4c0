import { isObject, type JsonObject, list } from "./values.ts";

const words = ["Zürich", "東京", "São Paulo 🌦", "Αθήνα"];
const formatted: Record<string, string> = {
  "date-time": "2027-01-02T03:04:05Z",
  date: "2027-01-02",
  time: "03:04:05Z",
  duration: "P1D",
  email: "demo@example.com",
  hostname: "example.com",
  uri: "https://example.com/",
  ipv4: "192.0.2.1",
  ipv6: "2001:db8::1",
  uuid: "00000000-0000-4000-8000-000000000000",
};
/** Below this depth only what the schema demands is made, so that recursive schemas end. */
const optionalDepth = 4;
const sampleBudget = 5000;

export interface SchemaNode {
  node: JsonObject;
  path: string[];
  /** How many objects enclose it. */
  level: number;
}

/** Every schema inside a schema, itself first. References are not followed. */
export function* subschemas(node: unknown, path: string[] = [], level = 0): Generator<SchemaNode> {
  if (!isObject(node)) return;
  yield { node, path, level };
  for (const keyword of ["properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"]) {
    const inner = keyword === "properties" ? level + 1 : level;
    for (const [key, child] of Object.entries(node[keyword] ?? {}))
      yield* subschemas(child, [...path, keyword, key], inner);
  }
  yield* subschemas(node.items, [...path, "items"], level);
}

export function propertiesOf(node: JsonObject): JsonObject {
  return isObject(node.properties) ? node.properties : {};
}

export function optionalProperties(node: JsonObject): string[] {
  const required = new Set(list(node.required));
  return Object.keys(propertiesOf(node)).filter((name) => !required.has(name));
}

export function isOpenObject(node: JsonObject): boolean {
  return list(node.type).includes("object") && node.additionalProperties !== false;
}

function resolve(root: unknown, reference: string): unknown {
  const keys = reference.split("/").slice(1);
  return keys.reduce((node, key) => (isObject(node) ? node[key] : undefined), root);
}

export function isRecursive(root: unknown): boolean {
  const cleared = new Set<string>();
  const loops = (reference: string, open: string[]): boolean => {
    if (open.includes(reference)) return true;
    if (cleared.has(reference)) return false;
    cleared.add(reference);
    const inner = [...subschemas(resolve(root, reference))];
    return inner.some(({ node }) => typeof node.$ref === "string" && loops(node.$ref, [...open, reference]));
  };
  return loops("#", []);
}

/** A value that satisfies the schema, `pattern` aside. Each variant gives other strings and numbers. */
export function sample(root: unknown, variant: number): unknown {
  let budget = sampleBudget;
  const make = (node: unknown, depth: number): unknown => {
    if (!isObject(node) || depth > 50 || budget-- < 0) return null;
    if (typeof node.$ref === "string") return make(resolve(root, node.$ref), depth + 1);
    if ("const" in node) return node.const;
    if (Array.isArray(node.enum)) return node.enum[variant % node.enum.length];
    const deep = depth >= optionalDepth;
    const branches = list(node.anyOf ?? node.oneOf ?? node.allOf);
    if (branches.length > 0 && !node.properties) return make(branches.at(deep ? -1 : 0), depth + 1);
    const type =
      list(node.type).find((name) => name !== "null") ?? node.type ?? (depth && !node.properties ? "string" : "object");
    if (type === "array") {
      const length = Math.min(Number(node.minItems ?? (deep ? 0 : 1)), Number(node.maxItems ?? sampleBudget));
      return Array.from({ length: Math.min(length, Math.max(budget, 0)) }, () => make(node.items ?? {}, depth + 1));
    }
    if (type !== "object") return scalar(type, node, variant);
    const skipped = new Set(deep || node.required ? optionalProperties(node) : []);
    const wanted = Object.entries(propertiesOf(node)).filter(([name]) => !skipped.has(name));
    return Object.fromEntries(wanted.map(([name, child]) => [name, make(child, depth + 1)]));
  };
  return make(root, 0);
}

function scalar(type: unknown, node: JsonObject, variant: number): unknown {
  if (type === "boolean") return variant % 2 === 0;
  if (type === "string") {
    const word = (words[variant % words.length] ?? "").padEnd(Math.min(Number(node.minLength ?? 0), sampleBudget), "é");
    return formatted[String(node.format)] ?? [...word].slice(0, Number(node.maxLength ?? sampleBudget)).join("");
  }
  return type === "integer" || type === "number" ? numberWithin(node, type === "integer", variant) : null;
}

function numberWithin(node: JsonObject, isInteger: boolean, variant: number): number {
  const stated = (value: unknown, otherwise: number) => (typeof value === "number" ? value : otherwise);
  const [least, above] = [stated(node.minimum, -Infinity), stated(node.exclusiveMinimum, -Infinity)];
  const [most, below] = [stated(node.maximum, Infinity), stated(node.exclusiveMaximum, Infinity)];
  const multiple = stated(node.multipleOf, 1);
  const step = multiple > 0 && (!isInteger || Number.isInteger(multiple)) ? multiple : 1;
  const first = Math.max(Math.ceil(least / step), Math.floor(above / step) + 1);
  const last = Math.min(Math.floor(most / step), Math.ceil(below / step) - 1);
  if (first <= last) return Math.min(Math.max(variant + 1, first), last) * step;
  return (Math.max(least, above) + Math.min(most, below)) / 2;
}
