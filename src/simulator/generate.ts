import { defaultPlan } from "./behaviour.ts";
import type { Call } from "./call.ts";
import { type Block, type Finish, type Prompt, type Usage, viewOf } from "./plan.ts";
import { charactersPerToken } from "./tokens.ts";
import { ofType } from "./values.ts";

/** A planned block whose content, a call's arguments included, is in `text`. */
export type Generated = Block & { text: string };

export interface Output {
  blocks: Generated[];
  finish: Finish;
  nativeFinish?: string;
  stopSequence?: string;
  usage: Usage;
}

const redactedThought = "A thought that the provider keeps to itself.";

/** Runs the script, then applies the request's stop sequences and output limit to what it planned. */
export function generate(call: Call, prompt: Prompt, promptUsage: Partial<Usage>): Output {
  const view = viewOf(prompt);
  const planned = call.world.script(view) ?? defaultPlan(view);
  const plan = typeof planned === "string" ? { blocks: [{ type: "text" as const, text: planned }] } : planned;
  const { blocks, finish, stopSequence } = cutShort(plan.blocks.map(withText), prompt);
  const usage: Usage = {
    input: 0,
    cacheRead: 0,
    cacheWrite: 0,
    cacheWrite1h: 0,
    ...promptUsage,
    output: tokensIn(blocks),
    reasoning: tokensIn(ofType(blocks, "reasoning", "redacted")),
    searches: ofType(blocks, "search").length,
    ...plan.usage,
  };
  call.record.usage = usage;
  const natural = blocks.some(({ type }) => type === "call") ? "calls" : "stop";
  return { blocks, finish: finish ?? plan.finish ?? natural, nativeFinish: plan.nativeFinish, stopSequence, usage };
}

export function promptTokens({ input, cacheRead, cacheWrite, cacheWrite1h }: Usage): number {
  return input + cacheRead + cacheWrite + cacheWrite1h;
}

function withText(block: Block): Generated {
  if (block.type === "redacted") return { ...block, text: redactedThought };
  if (block.type === "search") return { ...block, text: block.query };
  if (block.type !== "call") return block;
  return { ...block, text: typeof block.input === "string" ? block.input : JSON.stringify(block.input ?? {}) };
}

function tokensIn(blocks: Generated[]): number {
  return blocks.reduce((sum, { text }) => sum + Math.ceil(text.length / charactersPerToken), 0);
}

function cutShort(planned: Generated[], { maxTokens = Infinity, stopSequences = [] }: Prompt) {
  const blocks: Generated[] = [];
  let room = maxTokens;
  for (const block of planned) {
    const fitting = block.text.slice(0, room * charactersPerToken).replace(/[\ud800-\udbff]$/, "");
    const [stopSequence] = stopSequences
      .filter((stop) => block.type === "text" && stop && fitting.includes(stop))
      .sort((a, b) => fitting.indexOf(a) - fitting.indexOf(b));
    const text = stopSequence ? fitting.slice(0, fitting.indexOf(stopSequence)) : fitting;
    if (text || !block.text) blocks.push({ ...block, text });
    if (text !== block.text) return { blocks, stopSequence, finish: stopSequence ? "stop" : "length" } as const;
    room -= tokensIn([block]);
  }
  return { blocks };
}
