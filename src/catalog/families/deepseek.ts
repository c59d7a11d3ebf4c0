import type { Family, VendorModels } from "./family.ts";

const v4: Omit<Family, "ids" | "media"> = {
  maxOutputTokens: 384_000,
  reasoning: { efforts: ["low", "high", "max"], adaptive: true, canStop: true, byDefault: true },
  quirks: { noSampling: "while_reasoning", noPenalties: true, noOutputSchema: true, forgiving: true },
};

export const deepseek: VendorModels = {
  vendor: "deepseek",
  families: [
    { ids: ["deepseek-flash"], media: ["image"], ...v4 },
    { ids: ["deepseek-v4-pro", "deepseek-v4-flash"], media: [], ...v4 },
  ],
};
