// A carrier holds what a client's format cannot say about an assistant turn, in a field that the client echoes.
// Clients store carriers, so every later version must read this one: see docs/reasoning-and-caching.md.

import * as z from "zod/mini";
import { parseWith } from "./compiled-schemas.ts";
import { isObject, type JsonObject, parseObject, stringifyJson } from "./json.ts";
import { asList } from "./loose.ts";
import type { AssistantPart, Binding } from "./turns.ts";

const slotSchema = z.object({
  type: z.enum(["text", "reasoning", "call", "media", "refusal", "hidden"]),
  /** The reasoning's own text, which the client may drop or change. */
  text: z.optional(z.string()),
  /** How much of the visible text is this part's. Absent while the part is still arriving. */
  length: z.optional(z.int().check(z.nonnegative())),
  phase: z.optional(z.string()),
  id: z.optional(z.string()),
  data: z.optional(z.custom<JsonObject>(isObject)),
});

const carrierSchema = z.object({
  origin: z.string(),
  /** The position, in the provider's turn, of the first slot. */
  from: z.int().check(z.gte(0), z.lte(100_000)),
  slots: z.custom<Slot[]>(Array.isArray),
  binding: z.optional(z.object({ prefix: z.number(), lastSigned: z.int() })),
});

export type Slot = z.infer<typeof slotSchema>;
export type Carrier = z.infer<typeof carrierSchema>;

const HEADER = "dgmn1:";
/** The header's letters in base64, up to the version digit. */
const ANY_VERSION = "ZGdtbj";

/** Plain base64, because Gemini clients decode the field to bytes and encode it again. */
export function writeCarrier(carrier: Carrier): string {
  return Buffer.from(HEADER + stringifyJson(carrier)).toString("base64");
}

export function isCarrier(value: unknown): value is string {
  return typeof value === "string" && value.startsWith(ANY_VERSION);
}

/** Undefined where the carrier is damaged, or of a later version. */
export function readCarrier(encoded: string): Carrier | undefined {
  const text = Buffer.from(encoded, "base64").toString();
  const given = text.startsWith(HEADER) ? parseObject(text.slice(HEADER.length)) : undefined;
  // The slots are tried one by one, since a list of a million wrong ones would make as many complaints.
  const slots = asList(given?.slots);
  return slots.every((slot) => parseWith(slotSchema, slot).success) ? parseWith(carrierSchema, given).data : undefined;
}

/** Who made a turn, and after what. */
export interface Provenance {
  readonly origin: string;
  binding(): Binding | undefined;
}

export function carrierOf(parts: readonly AssistantPart[], provenance: Provenance, from = 0): Carrier {
  return { origin: provenance.origin, from, slots: parts.map(slotOf), binding: provenance.binding() };
}

function slotOf(part: AssistantPart): Slot {
  const data = part.native?.data;
  switch (part.type) {
    case "text":
      return { type: "text", length: part.text.length || undefined, phase: part.phase, data };
    case "reasoning":
      return { type: "reasoning", text: part.text, data };
    case "call":
      return { type: "call", id: part.id, data };
    case "media":
    case "refusal":
      return { type: part.type, data };
    default:
      return { type: "hidden", data };
  }
}

/** Whether a turn is lost in part when it is kept as one text followed by its calls. */
export function needsCarrier(parts: readonly AssistantPart[]): boolean {
  return parts.some(
    (part, index) => part.native !== undefined || (part.type === "text" && (index > 0 || part.phase !== undefined)),
  );
}

/** Issues carriers in the course of a turn, for formats that close each block before the next is known. */
export class CarrierTrail {
  private readonly provenance: Provenance;
  private readonly parts: AssistantPart[] = [];
  private carried = 0;

  constructor(provenance: Provenance) {
    this.provenance = provenance;
  }

  add(part: AssistantPart): void {
    this.parts.push(part);
  }

  /** The parts that no carrier describes yet. */
  get uncarried(): AssistantPart[] {
    return this.parts.slice(this.carried);
  }

  /** A carrier for all that is uncarried, and for what is known of the part that has just opened. */
  issue(next?: AssistantPart): string {
    const parts = this.uncarried;
    if (next?.type === "call") parts.push(next);
    if (next?.type === "text") parts.push({ ...next, text: "" });
    const carrier = writeCarrier(carrierOf(parts, this.provenance, this.carried));
    // A call's signature is known when it opens. A text's is not, so a later carrier may describe it again.
    this.carried = this.parts.length + (next?.type === "call" ? 1 : 0);
    return carrier;
  }
}
