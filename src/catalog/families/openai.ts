import type { Effort } from "../../conversation/request.ts";
import type { Quirks, ReasoningTraits } from "../model.ts";
import type { VendorModels } from "./family.ts";

const media = ["image", "document"] as const;
const large = { media, contextWindow: 1_050_000, maxOutputTokens: 128_000 };
const medium = { media, contextWindow: 400_000, maxOutputTokens: 128_000 };
const oSeries = { media, contextWindow: 200_000, maxOutputTokens: 100_000 };

const toHigh = ["low", "medium", "high"] as const;
const toXhigh = [...toHigh, "xhigh"] as const;
const toMax = [...toXhigh, "max"] as const;

function reasons(when: "always" | "by default" | "on request", efforts: readonly Effort[]): ReasoningTraits {
  return {
    efforts,
    adaptive: true,
    canStop: when !== "always",
    byDefault: when !== "on request",
    hiddenByDefault: true,
  };
}

const reasoner: Quirks = { noSampling: "ever", noPenalties: true, noStopSequences: true, noLegacyMaxTokens: true };
const gpt5: Quirks = { ...reasoner, verbosity: true, cacheRetention: true };
const gpt51: Quirks = { ...gpt5, noSampling: "while_reasoning" };
const gpt54: Quirks = { ...gpt51, noChatTools: "while_reasoning", imageTokens: 40_000 };
const gpt56: Quirks = { ...gpt54, cacheBreakpoints: true };
const gpt6: Quirks = { ...gpt56, cacheRetention: false };

export const openai: VendorModels = {
  vendor: "openai",
  families: [
    {
      ids: ["gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.2-sol", "gpt-6.1-sol", "gpt-6-astra"],
      ...large,
      reasoning: reasons("always", toMax),
      quirks: { ...gpt6, noSampling: "ever", noChatTools: "ever" },
    },
    {
      ids: ["gpt-6.1-terra", "gpt-6-sol", "gpt-6-luna"],
      ...large,
      reasoning: reasons("by default", toMax),
      quirks: gpt6,
    },
    {
      ids: ["gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna"],
      ...large,
      reasoning: reasons("by default", toMax),
      quirks: gpt56,
    },
    { ids: ["gpt-5.5"], ...large, reasoning: reasons("by default", toXhigh), quirks: gpt54 },
    { ids: ["gpt-5.4"], ...large, reasoning: reasons("on request", toXhigh), quirks: gpt54 },
    { ids: ["gpt-5.4-mini", "gpt-5.4-nano"], ...medium, reasoning: reasons("on request", toXhigh), quirks: gpt54 },
    {
      ids: ["gpt-5.5-pro", "gpt-5.4-pro", "gpt-5.2-pro"],
      media,
      reasoning: reasons("always", ["medium", "high", "xhigh"]),
      quirks: { ...gpt5, noChat: true },
    },
    {
      ids: ["gpt-5.3-codex"],
      ...medium,
      reasoning: reasons("by default", toXhigh),
      quirks: { ...gpt51, noChat: true },
    },
    { ids: ["gpt-5.2"], ...medium, reasoning: reasons("on request", toXhigh), quirks: gpt51 },
    { ids: ["gpt-5.1"], ...medium, reasoning: reasons("on request", toHigh), quirks: gpt51 },
    {
      ids: ["gpt-5", "gpt-5-mini", "gpt-5-nano"],
      ...medium,
      reasoning: reasons("always", ["minimal", ...toHigh]),
      quirks: gpt5,
    },
    { ids: ["o4-mini", "o3", "o1"], ...oSeries, reasoning: reasons("always", toHigh), quirks: reasoner },
    {
      ids: ["o3-mini"],
      ...oSeries,
      media: [],
      reasoning: reasons("always", toHigh),
      quirks: { ...reasoner, noStopSequences: false },
    },
    {
      ids: ["gpt-4.1", "gpt-4.1-mini", "gpt-4.1-nano"],
      media,
      contextWindow: 1_047_576,
      maxOutputTokens: 32_768,
      quirks: { cacheRetention: true },
    },
    { ids: ["gpt-4o"], media, quirks: {} },
    { ids: ["gpt-4o-mini"], media, quirks: { imageTokens: 48_169 } },
    { ids: ["gpt-4o-2024-05-13"], media: ["image"], maxOutputTokens: 4096, quirks: { noOutputSchema: true } },
    {
      ids: ["gpt-4o-search-preview"],
      media: [],
      maxOutputTokens: 16_384,
      quirks: { chatWebSearch: true, noTools: true, noSampling: "ever", noPenalties: true },
    },
    { ids: ["text-embedding-3-large", "text-embedding-3-small"], kind: "embedding", media: [], quirks: {} },
  ],
  aliases: { "gpt-5.6-sol": ["gpt-5.6"] },
  lifecycles: { "gpt-4.1-nano": { stage: "retired" } },
};
