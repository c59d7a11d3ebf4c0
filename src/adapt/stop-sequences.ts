import { unsupported } from "../conversation/errors.ts";
import type { ReplyListener } from "../conversation/reply.ts";
import type { Request } from "../conversation/request.ts";
import type { AssistantPart } from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";

const MOST_WATCHED = 64;
const LONGEST_WATCHED = 256;

/** Where the provider cannot stop at the sequences, the gateway cuts the reply there. The rest is still billed. */
export function fitStopSequences(request: Request, fitting: Fitting): Request {
  const { dialect, traits } = fitting.target;
  if (!request.settings.stop) return request;
  const stop = request.settings.stop.filter(Boolean);
  const isRefused =
    stop.length > dialect.maxStopSequences || (dialect.strictTurns && stop.some((sequence) => !sequence.trim()));
  const isWatched = stop.length > 0 && (traits.quirks.noStopSequences || isRefused);
  if (isWatched && (stop.length > MOST_WATCHED || stop.some(({ length }) => length > LONGEST_WATCHED))) {
    throw unsupported(
      "stop",
      `this model takes up to ${MOST_WATCHED} stop sequences of up to ${LONGEST_WATCHED} characters.`,
    );
  }
  if (isWatched) fitting.stages.push((next) => new StopWatch(stop, next, fitting));
  return { ...request, settings: { ...request.settings, stop: isWatched || stop.length === 0 ? undefined : stop } };
}

class StopWatch implements ReplyListener {
  private readonly sequences: string[];
  private readonly next: ReplyListener;
  private readonly fitting: Fitting;
  private state: "text" | "other" | "cut" | "over" = "other";
  private sent = "";
  /** The end of the text, which may be the start of a sequence. */
  private held = "";

  constructor(sequences: string[], next: ReplyListener, fitting: Fitting) {
    this.sequences = sequences;
    this.next = next;
    this.fitting = fitting;
  }

  open(part: AssistantPart): void {
    if (this.state === "over") return;
    this.state = part.type === "text" ? "text" : "other";
    this.next.open(part);
  }

  delta(text: string): void {
    if (this.state === "other") this.next.delta(text);
    if (this.state !== "text") return;
    this.held += text;
    const match = this.firstMatch();
    if (match) {
      this.state = "cut";
      this.fitting.stoppedAt = match.sequence;
    }
    this.release(match ? match.start : this.firstPossibleStart());
  }

  close(part: AssistantPart): void {
    if (this.state === "over") return;
    if (this.state === "text") this.release(this.held.length);
    if (this.state === "cut" && part.type === "text") {
      this.state = "over";
      this.next.close({
        ...part,
        text: this.sent,
        citations: part.citations?.filter(({ end }) => end <= this.sent.length),
      });
    } else this.next.close(part);
    this.sent = "";
  }

  /** The sequence that ends first, as a model writing letter by letter would meet it. */
  private firstMatch(): { sequence: string; start: number } | undefined {
    const matches = this.sequences
      .map((sequence) => ({ sequence, start: this.held.indexOf(sequence) }))
      .filter(({ start }) => start >= 0);
    return matches.sort((a, b) => a.start + a.sequence.length - (b.start + b.sequence.length))[0];
  }

  private firstPossibleStart(): number {
    const { held } = this;
    let first = held.length;
    for (const sequence of this.sequences) {
      for (let start = Math.max(0, held.length - sequence.length + 1); start < first; start++) {
        if (sequence.startsWith(held.slice(start))) first = start;
      }
    }
    return first;
  }

  private release(length: number): void {
    const text = this.held.slice(0, length);
    this.held = this.held.slice(length);
    this.sent += text;
    if (text) this.next.delta(text);
  }
}
