// Short ways to write the parameters of a vendor's built-in tool, so that other models can be offered it.
import type { JsonObject } from "../conversation/json.ts";

export const text = (description: string) => ({ type: "string", description });
export const texts = (description: string) => ({ type: "array", items: { type: "string" }, description });
export const oneOf = (...values: string[]) => ({ type: "string", enum: values });
export const object = (properties: JsonObject, required: string[]) => ({ type: "object", properties, required });
