import { randomBytes } from "node:crypto";

// The mark tells this gateway's ids from a provider's when a client sends them back.
const MINTED = /^[a-z]+_dg[0-9a-f]{30}$/;

const ID_DIGITS = 30;
/** Drawn in bulk, since each call for random bytes costs more than all the rest of an id. */
let spareDigits = "";

/** An unguessable id that fits every format: `call_` and this make 37 characters. */
export function mintId(prefix: string): string {
  spareDigits ||= randomBytes(ID_DIGITS * 64).toString("hex");
  const digits = spareDigits.slice(0, ID_DIGITS);
  spareDigits = spareDigits.slice(ID_DIGITS);
  return `${prefix}_dg${digits}`;
}

/** An id for a call that came without one. It depends on the position alone, so each turn repeats it. */
export function idByPosition(turn: number, call: number): string {
  return `call_dg${turn.toString(16).padStart(22, "0")}${call.toString(16).padStart(8, "0")}`;
}

export function isMinted(id: unknown): boolean {
  return typeof id === "string" && MINTED.test(id);
}
