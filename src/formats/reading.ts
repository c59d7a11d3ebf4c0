import * as z from "zod/mini";
import { Adjustments } from "../conversation/adjustments.ts";
import { type Carrier, isCarrier, readCarrier } from "../conversation/carrier.ts";
import { parseWith } from "../conversation/compiled-schemas.ts";
import { type GatewayError, invalidRequest, unsupported } from "../conversation/errors.ts";
import type { Format } from "../conversation/format.ts";
import { ExactNumber, isObject, type JsonObject } from "../conversation/json.ts";
import type { ClientRequest, Request } from "../conversation/request.ts";
import { restoreTurn } from "../conversation/restore.ts";
import type { AssistantTurn, CacheMark } from "../conversation/turns.ts";

export const anything = z.optional(z.unknown());
export const anyText = z.string();
export const someText = anyText.check(z.minLength(1));
export const optionalText = z.nullish(anyText);
export const optionalFlag = z.nullish(z.boolean());
export const anyObject = z.custom<JsonObject>(isObject, "expected an object");
export const objects = listOf(isObject, "an object");
export const notEmpty = z.refine<unknown[]>((list) => list.length > 0, "must not be empty");
export const someObjects = objects.check(notEmpty);
export const texts = listOf((item) => typeof item === "string", "a string");
export const textOrObjects = z
  .custom<string | JsonObject[]>(
    (value) => typeof value === "string" || Array.isArray(value),
    "expected a string or a list of objects",
  )
  .check(firstItemThatIsNot(isObject, "an object"));
export const tokenLimit = z.int().check(z.gte(1), z.lte(100_000_000));
export const wholeNumber = z.custom<number | ExactNumber>(
  (value) => Number.isInteger(value) || value instanceof ExactNumber,
  "expected an integer",
);
export const cacheControl = z.nullish(z.object({ type: z.literal("ephemeral"), ttl: z.nullish(z.enum(["5m", "1h"])) }));

/** Unlike `z.array`, this copies nothing and stops at the first wrong item, however many there are. */
function listOf<T>(isRight: (item: unknown) => item is T, expected: string) {
  return z.custom<T[]>(Array.isArray, "expected a list").check(firstItemThatIsNot(isRight, expected));
}

function firstItemThatIsNot(isRight: (item: unknown) => boolean, expected: string) {
  return ({ value, issues }: z.core.ParsePayload): void => {
    const index = Array.isArray(value) ? value.findIndex((item) => !isRight(item)) : -1;
    if (index >= 0) issues.push({ code: "custom", input: value, path: [index], message: `expected ${expected}` });
  };
}

/** The `type` member that tells one kind of object from another. */
export function typeOf(object: JsonObject, path: string, usual?: string): string {
  const type = object.type ?? usual;
  if (typeof type === "string") return type;
  throw invalidRequest(`${path}.type`, type === undefined ? "is required." : "expected a string.");
}

export function readCacheControl(control: z.infer<typeof cacheControl>): CacheMark | undefined {
  return control ? { ttl: control.ttl ?? undefined } : undefined;
}

/** Returns the value as the schema reads it, or throws a 400 that names the field. */
export function check<T>(schema: z.ZodMiniType<T>, value: unknown, path: string): T {
  const result = parseWith(schema, value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  let field = path;
  let found = value;
  for (const key of issue?.path ?? []) {
    field += typeof key === "number" ? `[${key}]` : `${field && "."}${String(key)}`;
    found = typeof found === "object" && found !== null ? Reflect.get(found, key) : undefined;
  }
  throw invalidRequest(
    field,
    found === undefined ? "is required." : `${issue?.message.replace("Invalid input: ", "")}.`,
  );
}

// With these a provider would pick a model other than the one that the key was checked and charged for.
const MODEL_SELECTORS = new Set(["model", "models", "fallbacks", "preset", "deploymentid", "deployment_id"]);

/**
 * The reading of one request. What has no neutral form is noted here and not refused, because the request may yet
 * pass through to a provider that understands it.
 */
export class Reading {
  readonly adjustments = new Adjustments();
  readonly sideModels: string[] = [];
  candidates = 1;
  translatedHistory = false;
  private firstObstacle?: GatewayError;
  private carriers?: Map<AssistantTurn, Carrier[]>;

  obstacle(field: string, problem: string): undefined {
    this.firstObstacle ??= unsupported(field, problem);
  }

  /** An obstacle for something that only the client's own vendor has. */
  nativeOnly(field: string, what: string): undefined {
    this.obstacle(
      field,
      `${what} has no equivalent in this model's API. Remove it, or use a model that speaks this format.`,
    );
  }

  several(field: string, count: number | null | undefined): void {
    if (!count || count === 1) return;
    this.candidates = count;
    this.obstacle(field, "this model gives one answer per request. Send the request several times.");
  }

  /** Notes each member that has a value and is not among those that the reader knows. */
  leaveOutOthers(object: JsonObject, known: JsonObject, path = ""): void {
    for (const name in object) {
      if (Object.hasOwn(known, name) || object[name] === null || object[name] === undefined) continue;
      // Some servers match names without regard to case, or fold the long s and the Kelvin sign.
      const folded = name.toUpperCase().toLowerCase();
      if (!path && (MODEL_SELECTORS.has(folded) || Object.hasOwn(known, folded))) {
        throw invalidRequest(
          name,
          "could override a field that the gateway checks. Name one model, and each field once.",
        );
      }
      this.adjustments.leftOut(path + name.slice(0, 64));
    }
  }

  /** Keeps the value for the turn if it is a carrier, and says whether it was. */
  takeCarrier(turn: AssistantTurn, value: unknown): boolean {
    if (!isCarrier(value)) return false;
    this.translatedHistory = true;
    const carrier = readCarrier(value);
    if (!carrier) {
      this.adjustments.recovery("reasoning", "unreadable signature left out");
      return true;
    }
    this.carriers ??= new Map();
    const carriers = this.carriers.get(turn);
    if (carriers) carriers.push(carrier);
    else this.carriers.set(turn, [carrier]);
    return true;
  }

  /** Rebuilds the turns read so far from their carriers. */
  restore(): void {
    for (const [turn, carriers] of this.carriers ?? []) restoreTurn(turn, carriers);
    this.carriers = undefined;
  }

  finish(format: Format, body: JsonObject, request: Request): ClientRequest {
    this.restore();
    return {
      model: request.model,
      stream: request.stream,
      turns: request.turns,
      tools: request.tools,
      webSearch: request.webSearch,
      settings: request.settings,
      format,
      body,
      hints: this.adjustments.list,
      obstacle: this.firstObstacle,
      candidates: this.candidates,
      sideModels: this.sideModels,
      translatedHistory: this.translatedHistory,
    };
  }
}
