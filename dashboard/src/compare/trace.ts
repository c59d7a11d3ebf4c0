// Finds which values of a section crossed the gateway, by looking for each on the other side.
import type { Adjustment } from "../../../src/conversation/adjustments.ts";
import { type Line, linesOf, parse } from "./lines.ts";

export interface TracedLine extends Line {
  /** `grammar` is a format's own wording, which is expected to differ. `alone` has no counterpart. */
  fate: "grammar" | "crossed" | "alone";
  /** What the line shares with its counterparts. */
  traces: string[];
}

const GRAMMAR = /^(?:type|role|status)$/;
/** Within these, a `type` is the setting itself. */
const CHOICES = /^(?:cache_control|thinking|tool_choice|response_format|format)$/;
/** How the gateway's carrier of signed reasoning starts: `dgmn1:` in base64. */
const CARRIER = "ZGdtbjE6";
/** Shorter text turns up inside other text by chance. */
const SHORTEST_PASSAGE = 12;
/** Looking for passages takes every pair of strings, so it is left out for sections with very many. */
const MOST_PAIRS = 10_000;

export function trace(
  received: Line[],
  sent: Line[],
  adjustments: readonly Adjustment[],
): [TracedLine[], TracedLine[]] {
  const [left, right] = [received.map(withTraces), sent.map(withTraces)];
  linkPassages(left, right);
  markCrossed(left, right);
  markCrossed(right, left);
  for (const { field, change } of adjustments) {
    const wanted = field.replace(/\[\d*\]|\.\d+/g, "");
    const line = left.find(
      ({ path }) => `${path.join(".")}.`.startsWith(`${wanted}.`) || (path.length === 2 && path[1] === wanted),
    );
    if (line) Object.assign(line, { note: change, fate: "alone" });
  }
  return [left, right];
}

function withTraces(line: Line): TracedLine {
  if (line.note || isGrammar(line)) return { ...line, fate: "grammar", traces: [] };
  const note = typeof line.leaf === "string" && line.leaf.startsWith(CARRIER) ? "carrier" : undefined;
  return { ...line, fate: "alone", traces: tracesOf(line), note };
}

function isGrammar({ leaf, path }: Line): boolean {
  if (leaf === undefined || leaf === null || leaf === "") return true;
  return GRAMMAR.test(path.at(-1) ?? "") && !CHOICES.test(path.at(-2) ?? "");
}

function tracesOf({ leaf, path }: Line): string[] {
  if (leaf === undefined) return [];
  // Any two switches would match by value alone.
  if (typeof leaf === "boolean") return [`${path.at(-1)}=${leaf}`];
  if (typeof leaf !== "string") return [JSON.stringify(leaf)];
  // Gemini writes its enums in capitals.
  return [/^[A-Z_]+$/.test(leaf) ? leaf.toLowerCase() : leaf, ...embedded(leaf).flatMap(tracesOf)];
}

/** A call's arguments are JSON text in some formats, and a provider's signature travels inside a carrier. */
function embedded(text: string): Line[] {
  try {
    if (!text.startsWith(CARRIER)) return /^\s*[{[]/.test(text) ? linesOf(parse(text)) : [];
    const carrier = parse(atob(text.slice(CARRIER.length).replaceAll("-", "+").replaceAll("_", "/")));
    return linesOf(carrier).filter((line) => line.path.includes("data") && !isGrammar(line));
  } catch {
    return [];
  }
}

/** Links text that was joined to other text or wrapped, as system messages and data URLs are. */
function linkPassages(left: TracedLine[], right: TracedLine[]): void {
  const passagesOf = (lines: TracedLine[]) =>
    lines.flatMap(({ leaf, traces }) =>
      typeof leaf === "string" && leaf.length >= SHORTEST_PASSAGE ? { leaf, traces } : [],
    );
  const [ours, theirs] = [passagesOf(left), passagesOf(right)];
  if (ours.length * theirs.length > MOST_PAIRS) return;
  for (const a of ours) {
    for (const b of theirs) {
      const [short, long] = a.leaf.length < b.leaf.length ? [a, b] : [b, a];
      if (long.leaf.includes(short.leaf)) long.traces.push(short.leaf);
    }
  }
}

function markCrossed(lines: TracedLine[], others: TracedLine[]): void {
  const known = new Set(others.flatMap(({ traces }) => traces));
  for (const line of lines) if (line.traces.some((each) => known.has(each))) line.fate = "crossed";
}
