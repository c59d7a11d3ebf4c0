/** What a simulated model sees and says, in no provider's terms. */

export type Format = "chat" | "responses" | "messages" | "gemini";

interface Source {
  url: string;
  title: string;
}

interface CallBlock {
  type: "call";
  name: string;
  /** The arguments. A string is sent as written: JSON text, or a custom tool's free text. */
  input: unknown;
  id?: string;
  namespace?: string;
  custom?: boolean;
}

export type Block =
  | { type: "reasoning"; text: string }
  | { type: "redacted" }
  | { type: "text"; text: string; citations?: Source[]; phase?: "commentary" | "final_answer" }
  | { type: "refusal"; text: string }
  | { type: "search"; query: string; sources: Source[] }
  | CallBlock;

/** `pause` is Anthropic's `pause_turn` and Gemini's `CONTINUATION`; other providers just stop. */
export type Finish = "stop" | "calls" | "length" | "filtered" | "pause";

/** Disjoint counts, except that `reasoning` is part of `output`. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
  reasoning: number;
  searches: number;
}

export interface Plan {
  blocks: Block[];
  finish?: Finish;
  /** A finish reason in the provider's own words, such as `MALFORMED_FUNCTION_CALL`. */
  nativeFinish?: string;
  usage?: Partial<Usage>;
}

export interface Turn {
  role: "user" | "assistant" | "system";
  text: string;
  calls: { id?: string; name: string }[];
  results: { id?: string; text: string }[];
}

export interface Tool {
  name: string;
  namespace?: string;
  custom?: boolean;
  schema?: unknown;
}

export interface Prompt {
  format: Format;
  model: string;
  system: string;
  turns: Turn[];
  tools: Tool[];
  toolChoice: "auto" | "none" | "required" | { name: string };
  parallelCalls: boolean;
  webSearch: boolean;
  /** Present when JSON is asked for; `{}` when any object will do. */
  outputSchema?: unknown;
  /** Whether the real model would reason before this reply. */
  reasons: boolean;
  /** Whether this request resumes a paused reply. */
  resumed?: boolean;
  maxTokens?: number;
  stopSequences?: string[];
}

export interface View extends Prompt {
  /** The user's last words. */
  question: string;
  /** 1 for the reply to those words, 2 after the first tool results, and so on. */
  step: number;
  /** Tool results since those words. */
  results: Turn["results"];
}

/** Plans are used in order, and a string is a plain answer. When there is none, the default behaviour answers. */
export type Script = (Plan | string)[] | ((view: View) => Plan | string | undefined);

export function turn(role: Turn["role"], content: Partial<Turn>): Turn {
  return { role, text: "", calls: [], results: [], ...content };
}

export function viewOf(prompt: Prompt): View {
  const turns = joinNeighbours(prompt.turns);
  const asked = turns.findLastIndex(({ role, results }) => role === "user" && results.length === 0);
  const since = turns.slice(asked + 1);
  return {
    ...prompt,
    turns,
    question: turns[asked]?.text ?? "",
    step: 1 + since.filter(({ calls }) => calls.length > 0).length,
    results: since.flatMap(({ results }) => results),
  };
}

function joinNeighbours(turns: Turn[]): Turn[] {
  const joined: Turn[] = [];
  for (const next of turns) {
    const last = joined.at(-1);
    if (last?.role !== next.role) {
      joined.push(next);
      continue;
    }
    last.text += last.text && next.text ? `\n${next.text}` : next.text;
    last.calls.push(...next.calls);
    last.results.push(...next.results);
  }
  return joined;
}
