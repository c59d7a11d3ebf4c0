import { invalidRequest } from "../conversation/errors.ts";
import { ExactNumber, type JsonObject, parseJson } from "../conversation/json.ts";

/** Text is parsed, with no number rounded. Anything else is taken to be parsed already. */
export function parsed(given: unknown): unknown {
  try {
    return typeof given === "string" ? parseJson(given) : given;
  } catch (error) {
    throw invalidRequest("", `This is not valid JSON: ${(error as Error).message}.`);
  }
}

/** What `JSON.parse` would make of the object's text, at a fraction of the cost: no undefined members, and only doubles. */
export function plainCopy(object: JsonObject): JsonObject {
  const copy: JsonObject = {};
  for (const name in object) {
    const value = plainValue(object[name]);
    if (name === "__proto__") Object.defineProperty(copy, name, { value, enumerable: true });
    else if (value !== undefined) copy[name] = value;
  }
  return copy;
}

function plainValue(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(plainValue);
  return value instanceof ExactNumber ? Number(value.literal) : plainCopy(value as JsonObject);
}
