import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";

// Zod's own setting is global, and so belongs to the program that imports the library.
const WORDING = { error: english().localeError };
const USES_BEFORE_COMPILING = 200;
const parsers = new WeakMap<z.ZodMiniType, z.ZodMiniType | number>();

/** A compiled schema is several times as fast, but compiling is slow, so each has to earn it by being used. */
export function parseWith<T>(schema: z.ZodMiniType<T>, value: unknown): z.util.SafeParseResult<T> {
  const known = parsers.get(schema) ?? 0;
  if (typeof known !== "number") return (known as z.ZodMiniType<T>).safeParse(value, WORDING);
  parsers.set(schema, known < USES_BEFORE_COMPILING ? known + 1 : z.compile(schema));
  return schema.safeParse(value, WORDING);
}
