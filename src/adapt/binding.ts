// The newest models sign their reasoning together with all that came before it, and refuse it after an edit.
import { Fingerprint, type Prefixes } from "../conversation/fingerprint.ts";
import type { Request, Tool } from "../conversation/request.ts";
import type { AssistantTurn, Binding, Turn } from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";

/** Knows what a signature made at each point of a conversation would be bound to. */
export class Bindings {
  private readonly turns: readonly Turn[];
  private readonly prefixes: Prefixes;
  private readonly origin: string;
  private readonly tools: number;

  /** The turns are the client's, and the tools are those that the model is offered. */
  constructor(turns: readonly Turn[], tools: readonly Tool[], prefixes: Prefixes, origin: string) {
    this.turns = turns;
    this.prefixes = prefixes;
    this.origin = origin;
    this.tools = tools.reduce((print, tool) => (tool.deferred ? print : print.addTool(tool)), new Fingerprint()).value;
  }

  forReply(): Binding {
    return {
      prefix: this.prefixAt(this.turns.length),
      lastSigned: this.turns.findLastIndex((turn) => this.isSigned(turn)),
    };
  }

  /** The positions of the turns whose signatures no longer hold. With `needsRun`, none may be missing in the middle. */
  unbound(needsRun: boolean): Set<number> {
    const positions = new Set<number>();
    let lastSigned = -1;
    for (const [position, turn] of this.turns.entries()) {
      if (!this.isSigned(turn)) continue;
      const { binding } = turn;
      const followsGap = needsRun && lastSigned >= 0 && binding?.lastSigned !== lastSigned;
      if (binding && (followsGap || binding.prefix !== this.prefixAt(position))) positions.add(position);
      lastSigned = position;
    }
    return positions;
  }

  private prefixAt(position: number): number {
    return this.prefixes.before(position).value - this.tools;
  }

  private isSigned(turn: Turn): turn is AssistantTurn {
    return (
      turn.role === "assistant" &&
      turn.parts.some(
        ({ type, native }) => native?.origin === this.origin && (type === "reasoning" || native.data.signature),
      )
    );
  }
}

/** Applies the provider's documented recovery to the given turns, or to all of them. */
export function recoverUnbound(request: Request, positions: Set<number> | "all", fitting: Fitting): Request {
  if (positions !== "all" && positions.size === 0) return request;
  const { settings } = request;
  if (!fitting.target.dialect.dropsUnbound || settings.reasoning?.mode === "off") {
    return withoutReasoning(request, positions, fitting);
  }
  fitting.adjustments.recovery(
    "reasoning",
    "the history was edited, so the provider drops the thinking that followed the edit",
  );
  return { ...request, settings: { ...settings, reasoning: { ...settings.reasoning, mode: "on", dropUnbound: true } } };
}

export function withoutReasoning(request: Request, positions: Set<number> | "all", { adjustments }: Fitting): Request {
  adjustments.recovery("reasoning", "signatures that the provider would not accept left out of the history");
  const turns = request.turns.map((turn, position): Turn => {
    if (turn.role !== "assistant" || (positions !== "all" && !positions.has(position))) return turn;
    const visible = turn.parts.filter(
      (part) => part.type !== "reasoning" && part.type !== "opaque" && part.type !== "search",
    );
    return { role: "assistant", parts: visible.map((part) => ({ ...part, native: undefined })) };
  });
  return { ...request, turns };
}
