import type { Carrier, Slot } from "./carrier.ts";
import { type AssistantPart, type AssistantTurn, type CallPart, callsOf, type Native, type TextPart } from "./turns.ts";
import { withMembers } from "./with-members.ts";

/**
 * Lays the text and calls that a client echoed into the order that the carriers describe, and puts the hidden parts
 * back between them. What the client shows always wins: edited text stays edited, and a removed call stays removed.
 */
export function restoreTurn(turn: AssistantTurn, carriers: readonly Carrier[]): void {
  const echo = new Echo(turn.parts);
  const parts: AssistantPart[] = [];
  for (const { slot, origin } of layoutOf(carriers)) {
    const part = fill(slot, slot.data && { origin, data: slot.data }, echo);
    if (part) parts.push(part);
  }
  turn.parts = parts.concat(echo.rest());
  turn.binding = carriers[0]?.binding;
}

function layoutOf(carriers: readonly Carrier[]): { slot: Slot; origin: string }[] {
  const layout: { slot: Slot; origin: string; position: number }[] = [];
  let replyStart = 0;
  for (const { from, slots, origin } of carriers) {
    // Two replies in a row make one turn. Within a reply, a carrier may describe the text before it again.
    if (from === 0) replyStart = layout.length;
    if (layout.length > replyStart && layout.at(-1)?.position === from) layout.pop();
    for (const [index, slot] of slots.entries()) layout.push({ slot, origin, position: from + index });
  }
  return layout;
}

function fill(slot: Slot, native: Native | undefined, echo: Echo): AssistantPart | undefined {
  switch (slot.type) {
    case "reasoning":
      return { type: "reasoning", text: slot.text ?? "", native };
    case "hidden":
      return native && { type: "opaque", native };
    case "text": {
      const text = echo.takeText(slot.length);
      return text && Object.assign(text, { phase: slot.phase ?? text.phase, native });
    }
    case "call": {
      const call = echo.takeCall(slot.id);
      return call && withMembers(call, { id: call.id || (slot.id ?? ""), native });
    }
    default: {
      const part = echo.takeOther(slot.type);
      return part && native ? { ...part, native } : part;
    }
  }
}

/** The visible parts of an echoed turn, handed out once each. */
class Echo {
  private readonly untaken: Set<AssistantPart>;
  private readonly queues = new Map<string, Iterator<AssistantPart>>();
  private readonly callsById: Map<string, CallPart>;
  private readonly parts: readonly AssistantPart[];
  /** The text being divided, and the last piece taken from it. */
  private dividing?: { rest: string; piece: TextPart };

  constructor(parts: readonly AssistantPart[]) {
    // The carriers hold the reasoning whole, so an unsigned copy that the client kept for display goes.
    this.parts = parts.filter((part) => part.native || (part.type !== "reasoning" && part.type !== "search"));
    this.untaken = new Set(this.parts);
    this.callsById = new Map(
      callsOf(parts)
        .reverse()
        .map((call) => [call.id, call]),
    );
  }

  takeText(length: number | undefined): TextPart | undefined {
    const source = this.dividing?.rest ? { ...this.dividing.piece, text: this.dividing.rest } : this.takeOther("text");
    if (source?.type !== "text") return undefined;
    const piece: TextPart = {
      type: "text",
      text: source.text.slice(0, length),
      phase: source.phase,
      cache: source.cache,
    };
    const rest = source.text.slice(piece.text.length);
    if (this.dividing?.rest) this.dividing.piece.cache = undefined;
    this.dividing = { rest, piece };
    return piece;
  }

  /** By id, or in order where the client kept no ids or made up its own. */
  takeCall(id = ""): CallPart | undefined {
    const call = this.callsById.get(id);
    if (call && this.untaken.delete(call)) return call;
    const next = this.takeOther("call");
    return next?.type === "call" ? next : undefined;
  }

  takeOther(type: AssistantPart["type"]): AssistantPart | undefined {
    const queue = this.queues.get(type) ?? this.parts.filter((part) => part.type === type).values();
    this.queues.set(type, queue);
    for (let next = queue.next(); !next.done; next = queue.next()) {
      if (this.untaken.delete(next.value)) return next.value;
    }
    return undefined;
  }

  rest(): AssistantPart[] {
    if (this.dividing) this.dividing.piece.text += this.dividing.rest;
    return [...this.untaken];
  }
}
