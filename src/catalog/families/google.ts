import type { Effort } from "../../conversation/request.ts";
import type { Quirks, ReasoningTraits } from "../model.ts";
import type { VendorModels } from "./family.ts";

const common = {
  media: ["image", "document", "audio", "video"],
  contextWindow: 1_048_576,
  maxOutputTokens: 65_536,
} as const;

const fromLow = ["low", "medium", "high"] as const;
const fromMinimal = ["minimal", ...fromLow] as const;

function levels(efforts: readonly Effort[]): ReasoningTraits {
  return {
    efforts,
    adaptive: true,
    canStop: false,
    byDefault: true,
    hiddenByDefault: true,
    signsCalls: true,
    mapsBudget: true,
  };
}

function boundLevels(efforts: readonly Effort[]): ReasoningTraits {
  return { ...levels(efforts), mapsBudget: false, prefixBound: true };
}

function budget(min: number, max: number): ReasoningTraits {
  return { efforts: [], budget: { min, max }, adaptive: false, canStop: true, byDefault: true, hiddenByDefault: true };
}

const gemini3: Quirks = { noPenalties: true, noLaterSystem: true };
const gemini25: Quirks = { ...gemini3, noResultMedia: true, toolsStandAlone: true };
const gemini36: Quirks = { ...gemini3, noSampling: "ignored" };
const gemini37: Quirks = { ...gemini36, noPrefill: true };
const gemini4: Quirks = { ...gemini37, needsCallIds: true, longDecode: true };

export const google: VendorModels = {
  vendor: "google",
  families: [
    {
      ids: ["gemini-4-argon", "gemini-4-carbon"],
      ...common,
      reasoning: boundLevels(fromLow),
      quirks: gemini4,
    },
    {
      ids: ["gemini-4-neon", "gemini-4-hydrogen"],
      ...common,
      reasoning: boundLevels([...fromLow, "xhigh"]),
      quirks: gemini4,
    },
    { ids: ["gemini-3.8-flash", "gemini-3.7-flash"], ...common, reasoning: levels(fromLow), quirks: gemini37 },
    { ids: ["gemini-3.6-flash"], ...common, reasoning: levels(fromMinimal), quirks: gemini36 },
    {
      ids: ["gemini-3.5-flash", "gemini-3.5-flash-lite", "gemini-3.1-flash-lite", "gemini-3-flash-preview"],
      ...common,
      reasoning: levels(fromMinimal),
      quirks: gemini3,
    },
    {
      ids: ["gemini-3.1-pro-preview", "gemini-3.1-pro-preview-customtools"],
      ...common,
      reasoning: levels(fromLow),
      quirks: gemini3,
    },
    { ids: ["gemini-2.5-pro"], ...common, reasoning: { ...budget(128, 32_768), canStop: false }, quirks: gemini25 },
    { ids: ["gemini-2.5-flash"], ...common, reasoning: budget(1, 24_576), quirks: gemini25 },
    {
      ids: ["gemini-2.5-flash-lite"],
      ...common,
      reasoning: { ...budget(512, 24_576), byDefault: false },
      quirks: gemini25,
    },
    { ids: ["gemini-embedding-2"], kind: "embedding", media: common.media, quirks: {} },
    { ids: ["gemini-embedding-001"], kind: "embedding", media: [], contextWindow: 2048, quirks: {} },
  ],
  lifecycles: {
    "gemini-2.5-pro": { stage: "deprecated", replacement: "gemini-3.8-flash" },
    "gemini-2.5-flash": { stage: "deprecated", replacement: "gemini-3.5-flash-lite" },
    "gemini-2.5-flash-lite": { stage: "deprecated", replacement: "gemini-3.5-flash-lite" },
  },
};
