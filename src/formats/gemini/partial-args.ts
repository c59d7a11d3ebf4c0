import type { JsonObject } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";

const PATH_STEP = /\.([^.[]+)|\[(\d{1,4})\]|\[['"](.*?)['"]\]/g;
const LONGEST_PATH = 512;

/** Applies one of the fragments in which Vertex can stream a call's arguments. Strings arrive in pieces. */
export function applyPartialArg(args: JsonObject, fragment: JsonObject): void {
  const steps = [...asText(fragment.jsonPath).slice(0, LONGEST_PATH).matchAll(PATH_STEP)].map(
    ([, name, index, quoted]) => name ?? quoted ?? Number(index),
  );
  const own = (holder: object, step: string | number): unknown =>
    Object.hasOwn(holder, step) ? Reflect.get(holder, step) : undefined;
  let holder: object = args;
  for (const [position, step] of steps.entries()) {
    if (Array.isArray(holder) && typeof step === "string") return;
    const next = steps[position + 1];
    const existing = own(holder, step);
    const fresh = typeof next === "number" ? [] : {};
    const child = typeof existing === "object" && existing !== null ? existing : fresh;
    Object.defineProperty(holder, step, {
      value: next === undefined ? leafOf(fragment, existing) : child,
      enumerable: true,
      writable: true,
      configurable: true,
    });
    holder = child;
  }
}

function leafOf({ stringValue, numberValue, boolValue }: JsonObject, soFar: unknown): unknown {
  return typeof stringValue === "string" ? asText(soFar) + stringValue : (numberValue ?? boolValue ?? null);
}
