import type { ReplyBuilder } from "../../conversation/reply-builder.ts";

const OPENING = "<think>";
const CLOSING = "</think>";
/** Where such reasoning came from, and so where it goes back. */
export const IN_TAGS = "tags";

export function inTags(reasoning: string): string {
  return OPENING + reasoning + CLOSING;
}

/** Reads a text that opens with `<think>` as reasoning, up to the closing tag. */
export class ThinkTags {
  private readonly reply: ReplyBuilder;
  private state: "opening" | "thinking" | "answer" = "opening";
  /** What may be the start of a tag. */
  private held = "";

  constructor(reply: ReplyBuilder) {
    this.reply = reply;
  }

  text(text: string): void {
    this.held += text;
    if (this.state === "opening" && this.held.startsWith(OPENING)) {
      this.held = this.held.slice(OPENING.length);
      this.state = "thinking";
    }
    if (this.state === "thinking") this.readThinking();
    else if (this.state === "answer" || !OPENING.startsWith(this.held)) this.flush();
  }

  /** Takes all that follows as the answer. */
  flush(): void {
    if (this.state === "thinking") this.think(this.held);
    else this.reply.text(this.held);
    this.held = "";
    this.state = "answer";
  }

  private readThinking(): void {
    const { held } = this;
    const end = held.indexOf(CLOSING);
    if (end >= 0) {
      this.held = held.slice(0, end);
      this.flush();
      this.reply.text(held.slice(end + CLOSING.length));
      return;
    }
    const tail = held.slice(held.lastIndexOf("<"));
    this.held = CLOSING.startsWith(tail) ? tail : "";
    this.think(held.slice(0, held.length - this.held.length));
  }

  private think(text: string): void {
    this.reply.reasoning(text).field = IN_TAGS;
  }
}
