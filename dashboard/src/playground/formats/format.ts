export interface Tool {
  name: string;
  description?: string;
  parameters?: object;
}

export interface Setup {
  model: string;
  system?: string;
  tools?: Tool[];
  effort?: string;
  temperature?: number;
  maxTokens?: number;
}

/** A piece of a reply, as it is shown. A call's text is its arguments. */
export interface Block {
  kind: "text" | "reasoning" | "call";
  text: string;
  id?: string;
  name?: string;
}

export interface Answer {
  call: Block;
  text: string;
}

/** A small client of one format. Like an SDK, it sends back each reply exactly as it came, signatures included. */
export interface ClientFormat {
  path(model: string): string;
  body(setup: Setup, history: object[]): Record<string, unknown>;
  question(text: string): object;
  results(answers: Answer[]): object[];
  /** Adds to `blocks` as the events' data comes in. */
  reader(blocks: Block[]): Reader;
}

export interface Reader {
  read(data: string): void;
  /** The reply as items of the history, or undefined if the stream did not finish. */
  items(): object[] | undefined;
  /** The format's own word for why the reply ended, unless it was a normal stop or a call. */
  ending(): string | undefined;
}

/** Adds to the last block if it is of this kind, and otherwise starts one. */
export function append(blocks: Block[], kind: Block["kind"], text: string | null | undefined): void {
  if (!text) return;
  const last = blocks.at(-1);
  if (last?.kind === kind) last.text += text;
  else blocks.push({ kind, text });
}

export function joined(blocks: Block[], wanted: Block["kind"]): string {
  return blocks.flatMap(({ kind, text }) => (kind === wanted ? text : [])).join("");
}

export function unless(normal: string[], reason: string | null | undefined): string | undefined {
  return reason && !normal.includes(reason) ? reason : undefined;
}
