import type { Tool } from "./request.ts";
import type { FoundToolPart, Part, Turn } from "./turns.ts";

const SAMPLES = 64;

/**
 * A running 53-bit hash of what a client can see of a conversation. It ignores reasoning, and how text is divided,
 * so a turn has the same fingerprint as it leaves the gateway and as it comes back.
 */
export class Fingerprint {
  private low = 0x811c9dc5 | 0;
  private high = 0x2545f491;

  get value(): number {
    return (this.high >>> 11) * 2 ** 32 + (this.low >>> 0);
  }

  copy(): Fingerprint {
    const copy = new Fingerprint();
    copy.low = this.low;
    copy.high = this.high;
    return copy;
  }

  addTurn({ role, parts }: Turn): this {
    this.add(role);
    for (const part of parts) if (part.type === "text") this.add(part.text);
    for (const part of parts) if (part.type !== "text") this.addOther(part);
    return this;
  }

  addTool(tool: Tool): this {
    this.add(tool.name);
    this.sample(tool.description ?? "");
    return this;
  }

  private addOther(part: Part | FoundToolPart): void {
    if (part.type === "call") this.add(part.id);
    else if (part.type === "result") for (const inner of part.parts) this.addOther(inner);
    // Results are most of a long conversation, and the call ids before them already tell conversations apart.
    else if (part.type === "text") this.sample(part.text);
    else if (part.type === "media") {
      const { source } = part;
      if (source.type === "base64") this.sample(source.data);
      else this.add(source.type === "url" ? source.url : source.id);
    }
  }

  private sample(text: string): void {
    this.low ^= text.length;
    this.add(text, Math.ceil(text.length / SAMPLES));
  }

  private add(text: string, step = 1): void {
    let { low, high } = this;
    for (let index = 0; index < text.length; index += step) {
      low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
      high = (((high << 5) | (high >>> 27)) + low) | 0;
    }
    this.low = low;
    this.high = high;
  }
}

/** The fingerprints of a conversation's beginnings, worked out when first wanted. */
export class Prefixes {
  private readonly turns: readonly Turn[];
  private readonly known = [new Fingerprint()];

  constructor(turns: readonly Turn[]) {
    this.turns = turns;
  }

  /** The fingerprint of the first `count` turns, to read or to extend. */
  before(count: number): Fingerprint {
    let last = this.known.at(-1) ?? new Fingerprint();
    for (let index = this.known.length - 1; index < count; index++) {
      const turn = this.turns[index];
      last = turn ? last.copy().addTurn(turn) : last;
      this.known.push(last);
    }
    return (this.known[count] ?? last).copy();
  }
}
