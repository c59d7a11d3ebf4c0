import { modelTable } from "../values.ts";

export interface Model {
  /** 0 for a model outside the table, which refuses nothing that depends on the generation. */
  generation: number;
  levels: string[];
  /** The budgets it takes, besides -1 for dynamic. */
  budget: [lowest: number, highest: number];
  thinksByDefault: boolean;
  refusesPrefill?: boolean;
}

const three = ["LOW", "MEDIUM", "HIGH"];
const v3: Model = { generation: 3, levels: ["MINIMAL", ...three], budget: [0, Infinity], thinksByDefault: true };
const v4: Model = { ...v3, generation: 4, levels: three, refusesPrefill: true };
const v25: Model = { generation: 2.5, levels: [], budget: [0, 24_576], thinksByDefault: true };

export const modelFor = modelTable<Model>(
  {
    "gemini-4-(hydrogen|neon)": { ...v4, levels: [...three, "XHIGH"] },
    "gemini-4-": v4,
    "gemini-3\\.[78]-flash": { ...v3, levels: three, refusesPrefill: true },
    "gemini-3\\.5-flash-lite": { ...v3, budget: [1, Infinity] },
    "gemini-3(\\.1)?-pro": { ...v3, levels: three, budget: [1, Infinity] },
    "gemini-3": v3,
    "gemini-2\\.5-pro": { ...v25, budget: [128, 32_768] },
    "gemini-2\\.5-flash-lite": { ...v25, thinksByDefault: false },
    "gemini-2\\.5": v25,
  },
  { ...v3, generation: 0, levels: [...v3.levels, "XHIGH"], thinksByDefault: false },
);

export const contextWindow = 1_048_576;
export const listedModels = [
  "gemini-4-neon",
  "gemini-4-argon",
  "gemini-3.8-flash",
  "gemini-3.1-pro-preview",
  "gemini-2.5-flash",
];
