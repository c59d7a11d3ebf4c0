import type { ReasoningTraits } from "../model.ts";
import type { VendorModels } from "./family.ts";

const common = { media: ["image"], quirks: {} } as const;
const onOrOff: ReasoningTraits = { efforts: ["high"], adaptive: true, canStop: true, byDefault: false };
const always = { adaptive: true, canStop: false, byDefault: true };

export const mistral: VendorModels = {
  vendor: "mistral",
  families: [
    {
      ids: ["mistral-5-flash", "mistral-5-nano"],
      ...common,
      reasoning: { ...always, efforts: ["low", "high", "max"] },
    },
    {
      ids: ["mistral-large-latest", "mistral-large-4"],
      ...common,
      reasoning: { ...always, efforts: ["low", "medium", "high"] },
    },
    {
      ids: ["mistral-medium-latest", "mistral-medium-2604", "mistral-small-latest", "mistral-small-2603"],
      ...common,
      reasoning: onOrOff,
    },
    { ids: ["magistral-medium-latest"], ...common, reasoning: { ...onOrOff, byDefault: true } },
    { ids: ["mistral-large-2512", "ministral-14b-latest", "ministral-8b-latest", "ministral-3b-latest"], ...common },
    { ids: ["codestral-latest"], media: [], quirks: {} },
    { ids: ["mistral-embed"], kind: "embedding", media: [], quirks: {} },
  ],
};
