import { type JsonObject, parseObject } from "../conversation/json.ts";

/** A call's input for the formats that need an object. Text that is not one is kept whole, under a telling name. */
export function inputObject(input: string): JsonObject {
  return input.trim() ? (parseObject(input) ?? { INVALID_JSON: input }) : {};
}
