import type { Quirks, ReasoningTraits } from "../model.ts";
import type { VendorModels } from "./family.ts";

const media = ["image", "document"] as const;
const large = { media, contextWindow: 1_000_000, maxOutputTokens: 128_000 };
const small = { media, contextWindow: 200_000, maxOutputTokens: 64_000 };

const alwaysThinks: ReasoningTraits = {
  efforts: ["low", "medium", "high", "xhigh", "max"],
  adaptive: true,
  canStop: false,
  byDefault: true,
  hiddenByDefault: true,
};
const thinksOnRequest: ReasoningTraits = { ...alwaysThinks, canStop: true, byDefault: false };
const thinksOnBudget: ReasoningTraits = {
  efforts: [],
  budget: { min: 1024, max: 64_000 },
  adaptive: false,
  canStop: true,
  byDefault: false,
};

const current: Quirks = { noSampling: "ever", noPenalties: true, noPrefill: true };
const older: Quirks = { noSampling: "while_reasoning", oneSampler: true, noPenalties: true, noLaterSystem: true };

export const anthropic: VendorModels = {
  vendor: "anthropic",
  families: [
    {
      ids: [
        "claude-opus-5-6",
        "claude-sonnet-5-6",
        "claude-fable-5-2",
        "claude-mythos-5-2",
        "claude-opus-5-5",
        "claude-sonnet-5-5",
        "claude-fable-5-1",
        "claude-mythos-5-1",
      ],
      ...large,
      reasoning: { ...alwaysThinks, prefixBound: true },
      quirks: { ...current, noForcedTool: true },
    },
    {
      ids: ["claude-haiku-5-5"],
      ...large,
      reasoning: { ...alwaysThinks, canStop: true, stopsUpTo: "high", prefixBound: true },
      quirks: current,
    },
    { ids: ["claude-fable-5", "claude-mythos-5"], ...large, reasoning: alwaysThinks, quirks: current },
    {
      ids: ["claude-opus-5"],
      ...large,
      reasoning: { ...alwaysThinks, canStop: true, stopsUpTo: "high" },
      quirks: current,
    },
    { ids: ["claude-sonnet-5"], ...large, reasoning: { ...alwaysThinks, canStop: true }, quirks: current },
    { ids: ["claude-opus-4-8"], ...large, reasoning: thinksOnRequest, quirks: current },
    { ids: ["claude-opus-4-7"], ...large, reasoning: thinksOnRequest, quirks: { ...current, noLaterSystem: true } },
    {
      ids: ["claude-opus-4-6", "claude-sonnet-4-6"],
      ...large,
      reasoning: {
        ...thinksOnBudget,
        efforts: ["low", "medium", "high", "max"],
        budget: { min: 1024, max: 128_000 },
        adaptive: true,
      },
      quirks: { ...older, noPrefill: true },
    },
    {
      ids: ["claude-opus-4-5"],
      ...small,
      reasoning: { ...thinksOnBudget, efforts: ["low", "medium", "high"] },
      quirks: older,
    },
    { ids: ["claude-haiku-4-5", "claude-sonnet-4-5"], ...small, reasoning: thinksOnBudget, quirks: older },
  ],
  aliases: {
    "claude-opus-4-5": ["claude-opus-4-5-20251101"],
    "claude-haiku-4-5": ["claude-haiku-4-5-20251001"],
    "claude-sonnet-4-5": ["claude-sonnet-4-5-20250929"],
  },
  lifecycles: {
    "claude-opus-4-5": { stage: "deprecated", retiresOn: "2027-01-22", replacement: "claude-opus-5-6" },
    "claude-sonnet-4-5": { stage: "retired", retiresOn: "2026-11-30", replacement: "claude-sonnet-5-6" },
  },
};
