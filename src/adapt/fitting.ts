import type { Target } from "../catalog/target.ts";
import { Adjustments } from "../conversation/adjustments.ts";
import type { ReplyStage } from "../conversation/reply.ts";
import type { Native } from "../conversation/turns.ts";

export interface FitOptions {
  /** The model's name ended in `-think`. */
  think?: boolean;
  /** Whether to cache a multi-turn prompt that sets no marks, where the provider caches only on request. */
  autoCache?: boolean;
  /** The most output that the key can pay for. */
  outputCap?: number;
  /** The most web searches that the key's budget has reserved, for a request that sets no limit itself. */
  searchCap?: number;
}

/** The fitting of one request to one target: what the passes need, and what they leave behind. */
export class Fitting {
  readonly target: Target;
  readonly options: FitOptions;
  /** The request stays in its own format, so only what the model would refuse is changed. */
  readonly passThrough: boolean;
  readonly adjustments = new Adjustments();
  /** What the reply must go through, in order, to undo the passes. */
  readonly stages: ReplyStage[] = [];
  /** Set during the reply, once a stop sequence that the gateway watches for has come. */
  stoppedAt?: string;

  constructor(target: Target, options: FitOptions, passThrough: boolean) {
    this.target = target;
    this.options = options;
    this.passThrough = passThrough;
  }

  /** On pass-through a bare signature may be any server's, so only its format can tell. */
  isForeign(native: Native | undefined): boolean {
    const { origin, dialect } = this.target;
    if (!native) return false;
    return this.passThrough ? !native.origin.startsWith(`${dialect.format}:`) : native.origin !== origin;
  }
}
