// Google parses requests as protobuf JSON, which allows several spellings of the same thing.
import * as z from "zod/mini";
import { invalidRequest } from "../../conversation/errors.ts";
import { isObject, type JsonObject } from "../../conversation/json.ts";
import { objects, texts } from "../reading.ts";

/** The object with its own members named in camelCase. What lies inside them is left alone: it may be the user's. */
export function camelCased(object: JsonObject): JsonObject {
  let needsCopy = false;
  for (const name in object) needsCopy ||= name.includes("_");
  if (!needsCopy) return object;
  const renamed = new Map<string, unknown>();
  for (const name in object) {
    const camel = name.replace(/_([a-z])/g, (_match, letter: string) => letter.toUpperCase());
    if (renamed.has(camel)) throw invalidRequest(camel, "is given in two spellings.");
    renamed.set(camel, object[name]);
  }
  return Object.fromEntries(renamed);
}

function preprocess<Schema extends z.ZodMiniType>(rewrite: (value: unknown) => unknown, schema: Schema) {
  return z.pipe(z.transform(rewrite), schema);
}

/** A protobuf message, in either spelling. Members outside the shape are kept, so that they can be reported. */
export function message<Shape extends z.core.$ZodShape>(shape: Shape) {
  return preprocess((value) => (isObject(value) ? camelCased(value) : value), z.looseObject(shape));
}

/** A repeated field, where a lone value stands for a list of one. */
export function repeated(value: unknown): unknown {
  return value === undefined || value === null || Array.isArray(value) ? value : [value];
}

export const messages = preprocess(repeated, objects);
export const strings = preprocess(repeated, texts);

/** A number, which may be written as a string. */
export function numeric(schema: z.ZodMiniNumber) {
  return preprocess((value) => (typeof value === "string" && value.trim() ? Number(value) : value), schema);
}
