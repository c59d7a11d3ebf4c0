import * as z from "zod";

/** Fields that a provider knows, and whose values the simulator does not look at. */
export function unchecked(names: string): Record<never, never> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, z.unknown().optional()]));
}

/** A closed object told apart by its `type`. */
export function variant<const Type extends string, Shape extends z.ZodRawShape>(type: Type | Type[], shape: Shape) {
  return z.strictObject({ type: z.literal(Array.isArray(type) ? type : [type]), ...shape });
}

export const jsonObject = z.record(z.string(), z.unknown());
