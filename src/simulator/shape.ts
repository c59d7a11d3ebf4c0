import * as z from "zod/mini";

export const anything = z.optional(z.unknown());
export const jsonObject = z.record(z.string(), z.unknown());
export const optionalText = z.nullish(z.string());
export const optionalFlag = z.nullish(z.boolean());

export function preprocess<Schema extends z.ZodMiniType>(rewrite: (value: unknown) => unknown, schema: Schema) {
  return z.pipe(z.transform(rewrite), schema);
}

/** Fields that a provider knows, and whose values the simulator does not look at. */
export function unchecked(names: string): Record<never, never> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, anything]));
}

/** A closed object told apart by its `type`. */
export function variant<const Type extends string, Shape extends z.core.$ZodShape>(type: Type | Type[], shape: Shape) {
  return z.strictObject({ type: z.literal(Array.isArray(type) ? type : [type]), ...shape });
}

/** The same, with any further fields. */
export function openVariant<const Type extends string, Shape extends z.core.$ZodShape>(
  type: Type | Type[],
  shape: Shape,
) {
  return z.looseObject({ type: z.literal(Array.isArray(type) ? type : [type]), ...shape });
}
