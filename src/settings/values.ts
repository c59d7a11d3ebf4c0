// The kinds of value in a settings file. Numbers and switches may be text, because `${NAME}` always gives text.
import * as z from "zod";
import { FORMAT_NAMES, FORMATS } from "../conversation/format.ts";

export const text = z.string().min(1, "cannot be empty");

export function number(range: z.ZodNumber) {
  return z.preprocess(
    (value) => (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value),
    range,
  );
}

export const positive = number(z.number().positive());
export const count = number(z.number().int().positive());

export const onOrOff = z.preprocess(
  (value) => (value === "true" ? true : value === "false" ? false : value),
  z.boolean(),
);

/** One value or a list of them, read as a list. */
export function oneOrMany<Item extends z.ZodType>(item: Item) {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
}

export const httpUrl = z
  .url({ protocol: /^https?$/, error: "must be an address that starts with http:// or https://" })
  .transform((url) => url.replace(/\/+$/, ""));

export const headerValue = z
  .string()
  .trim()
  .min(1, "cannot be empty")
  .regex(/^[\t -~]*$/, "can hold only printable ASCII, on one line");

/** Written with the long names, read as the short ones. */
export const formats = oneOrMany(z.enum(Object.values(FORMAT_NAMES)))
  .refine((names) => names.length > 0, "needs at least one format")
  .transform((names) =>
    [...new Set(names)].flatMap((name) => FORMATS.filter((format) => FORMAT_NAMES[format] === name)),
  );
