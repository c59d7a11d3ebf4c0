// Lines two requests up by meaning, whatever their formats: settings with settings, and each turn with its turn.
import type { Format } from "../../../src/conversation/format.ts";
import { type Json, type Line, linesOf, membersOf } from "./lines.ts";

export interface Body {
  format: Format;
  value: Json;
}

export interface Section {
  id: string;
  title: string;
  isTurn: boolean;
  received: Line[];
  sent: Line[];
}

interface Turn {
  isAssistant: boolean;
  hasResults: boolean;
  lines: Line[];
}

const HISTORY: Record<Format, string> = {
  chat: "messages",
  responses: "input",
  messages: "messages",
  gemini: "contents",
};
const SYSTEM = /^(?:system|instructions|system_?instruction)$/i;
const TOOLS = /^(?:tools|functions|tool_?choice|tool_?config|parallel_tool_calls)$/i;
const RESULT = /^(?:tool_call_id|tool_use_id|function_?response)$/i;
const IN_GEMINI_URL = ["model", "stream"];

export function align(received: Body, sent: Body): Section[] {
  const left = takeApart(received, sent.format);
  const right = takeApart(sent, received.format);
  const fixed = (["Settings", "System", "Tools"] as const).map((title) => ({
    id: title,
    title,
    isTurn: false,
    received: left.fixed[title],
    sent: right.fixed[title],
  }));
  // Turns pair up from the end, since stored history may come before what the client sent.
  const length = Math.max(left.turns.length, right.turns.length);
  const turns = Array.from({ length }, (_, index) => {
    const ours = left.turns.at(index - length);
    const theirs = right.turns.at(index - length);
    return {
      id: String(index),
      title: titleOf(ours ?? theirs),
      isTurn: true,
      received: ours?.lines ?? [],
      sent: theirs?.lines ?? [],
    };
  });
  return [...fixed, ...turns].filter((section) => section.received.length + section.sent.length > 0);
}

function titleOf(turn: Turn | undefined): string {
  return turn?.isAssistant ? "Assistant" : turn?.hasResults ? "Tool results" : "User";
}

function takeApart({ format, value }: Body, otherFormat: Format) {
  const fixed: Record<"Settings" | "System" | "Tools", Line[]> = { Settings: [], System: [], Tools: [] };
  const turns: Turn[] = [];
  for (const [name, member] of Object.entries(membersOf(value))) {
    const place = { id: name, depth: 0, path: [name], lead: "" };
    if (name !== HISTORY[format]) {
      const title = SYSTEM.test(name) ? "System" : TOOLS.test(name) ? "Tools" : "Settings";
      const lines = linesOf(member, { ...place, lead: `${name}: ` });
      if (otherFormat === "gemini" && IN_GEMINI_URL.includes(name) && lines[0]) lines[0].note = "in Gemini's URL";
      fixed[title] = fixed[title].concat(lines);
      continue;
    }
    for (const [index, item] of (Array.isArray(member) ? member : [member]).entries()) {
      const lines = linesOf(item, { ...place, id: `${name}.${index}` });
      const { role } = membersOf(item);
      if (turns.length === 0 && (role === "system" || role === "developer")) fixed.System = fixed.System.concat(lines);
      else addToTurns(turns, item, lines);
    }
  }
  return { fixed, turns };
}

/** Formats split a turn differently, so neighbours from the same side of the conversation count as one. */
function addToTurns(turns: Turn[], item: Json, lines: Line[]): void {
  const { role, type } = membersOf(item);
  const isOutput = typeof type === "string" && type.endsWith("_output");
  const isAssistant = role ? role === "assistant" || role === "model" : type !== undefined && !isOutput;
  const hasResults = isOutput || lines.some(({ path }) => path.some((name) => RESULT.test(name)));
  const last = turns.at(-1);
  if (last?.isAssistant !== isAssistant) turns.push({ isAssistant, hasResults, lines });
  else {
    last.hasResults ||= hasResults;
    for (const line of lines) last.lines.push(line);
  }
}
