import { modelTable } from "../values.ts";

export interface Model {
  modes: string[];
  thinksByDefault?: boolean;
  /** Thinking can be switched off only at effort high or lower. */
  mustThinkAboveHigh?: boolean;
  /** Budget thinking can interleave, given the beta. */
  interleaves?: boolean;
  omitsThinking?: boolean;
  efforts: string[];
  sampling?: "either" | "any";
  prefill?: boolean;
  forcedTools?: boolean;
  systemMessages?: boolean;
  standardKeywordsOnly?: boolean;
  prefixBound?: boolean;
  /** A model reads the thinking of models whose rank is no higher than its own. */
  rank: number;
  window: number;
  maxOutput: number;
  minCache: number;
}

const efforts = ["low", "medium", "high", "xhigh", "max"];
const v45: Model = {
  modes: ["enabled", "disabled"],
  efforts: [],
  sampling: "either",
  prefill: true,
  forcedTools: true,
  interleaves: true,
  rank: 0,
  window: 200_000,
  maxOutput: 64_000,
  minCache: 1024,
};
const v46: Model = {
  ...v45,
  modes: ["adaptive", "enabled", "disabled"],
  efforts: ["low", "medium", "high", "max"],
  prefill: false,
  window: 1_000_000,
  maxOutput: 128_000,
};
const v47: Model = { ...v46, modes: ["adaptive", "disabled"], efforts, sampling: undefined, omitsThinking: true };
const v5: Model = { ...v47, systemMessages: true, thinksByDefault: true, minCache: 512, rank: 1 };
const bound: Model = { ...v5, modes: ["adaptive"], forcedTools: false, prefixBound: true };

const lookUp = modelTable<Model>(
  {
    "(opus|sonnet)-5-6": { ...bound, standardKeywordsOnly: true, rank: 3 },
    "(fable|mythos)-5-2": { ...bound, rank: 4 },
    "(fable|mythos)-5-1": { ...bound, rank: 2 },
    "opus-5-5": bound,
    "sonnet-5-5": { ...bound, modes: ["adaptive", "between_tools"], mustThinkAboveHigh: true },
    "haiku-5-5": { ...v5, mustThinkAboveHigh: true, prefixBound: true },
    "(fable|mythos)-5": { ...v5, modes: ["adaptive"], rank: 2 },
    "opus-5": { ...v5, mustThinkAboveHigh: true },
    "sonnet-5": { ...v5, minCache: 1024, rank: 0 },
    "opus-4-8": { ...v47, systemMessages: true },
    "opus-4-7": { ...v47, minCache: 2048 },
    "opus-4-6": { ...v46, interleaves: false, minCache: 4096 },
    "sonnet-4-6": v46,
    "opus-4-5": { ...v45, efforts: ["low", "medium", "high"], minCache: 4096 },
    "haiku-4-5": { ...v45, interleaves: false, minCache: 4096 },
    "sonnet-4-5": v45,
    "opus-4": { ...v45, maxOutput: 32_000 },
    "sonnet-4|3-7-sonnet": { ...v45, sampling: "any" },
  },
  { ...v46, modes: [...v46.modes, "between_tools"], efforts, sampling: "any", prefill: true, systemMessages: true },
);

export const modelFor = (id: string) => lookUp(id.replace(/^(.*anthropic\.)?claude-/, ""));

export const listedModels = ["claude-opus-5-6", "claude-sonnet-5-6", "claude-sonnet-5", "claude-haiku-4-5"];
