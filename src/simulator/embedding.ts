import { createHash } from "node:crypto";

/** A unit vector that depends on the input alone. */
export function embed(input: unknown, dimensions: number): Float32Array {
  const bytes = createHash("shake256", { outputLength: dimensions }).update(JSON.stringify(input)).digest();
  const vector = Float32Array.from(bytes, (byte) => byte - 127.5);
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}
