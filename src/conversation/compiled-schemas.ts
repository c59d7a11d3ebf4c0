import * as z from "zod";

const USES_BEFORE_COMPILING = 200;
const parsers = new WeakMap<z.ZodType, z.ZodType | number>();

/** A compiled schema is several times as fast, but compiling is slow, so each has to earn it by being used. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown): z.ZodSafeParseResult<T> {
  const known = parsers.get(schema) ?? 0;
  if (typeof known !== "number") return (known as z.ZodType<T>).safeParse(value);
  parsers.set(schema, known < USES_BEFORE_COMPILING ? known + 1 : z.compile(schema));
  return schema.safeParse(value, { jitless: true });
}
