// Readers for JSON from a provider, which may be null, missing or of the wrong type anywhere.
import { isObject, type JsonObject } from "./json.ts";

const NO_MEMBERS: JsonObject = Object.freeze({});
const NO_ITEMS: readonly unknown[] = Object.freeze([]);

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : NO_MEMBERS;
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function asObjects(value: unknown): JsonObject[] {
  return asList(value).filter(isObject);
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}
