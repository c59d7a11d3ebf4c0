import { modelTable } from "../values.ts";

export const allEfforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof allEfforts)[number];

export interface Model {
  /** Empty on a model that does not reason. */
  efforts: readonly Effort[];
  defaultEffort: Effort;
  /** Chat takes function tools only at effort `none`, or never. */
  chatTools?: "unreasoned" | "never";
  refusedFields: string[];
  /** Cache writes are counted, and take breakpoints and options. */
  explicitCache?: boolean;
  onlyLongRetention?: boolean;
  /** Outside the table: nothing that depends on the model is refused. */
  lenient?: boolean;
  window: number;
  maxOutput: number;
}

const plain: Model = { efforts: [], defaultEffort: "none", refusedFields: [], window: 128_000, maxOutput: 16_384 };
const o: Model = {
  efforts: ["low", "medium", "high"],
  defaultEffort: "medium",
  refusedFields: ["max_tokens"],
  window: 200_000,
  maxOutput: 100_000,
};
const v5: Model = { ...o, window: 272_000, maxOutput: 128_000 };
const v52: Model = { ...v5, efforts: ["none", "low", "medium", "high", "xhigh"], defaultEffort: "none" };
const v54: Model = { ...v52, chatTools: "unreasoned", window: 1_050_000 };
const v56: Model = { ...v54, efforts: [...v54.efforts, "max"], defaultEffort: "medium", explicitCache: true };
const v6: Model = { ...v56, refusedFields: ["max_tokens", "n", "prompt_cache_retention"] };
const always: Model = { ...v6, efforts: v6.efforts.slice(1), chatTools: "never" };
const withoutStop = (model: Model): Model => ({ ...model, refusedFields: [...model.refusedFields, "stop"] });

export const unknownModel: Model = {
  ...v56,
  efforts: allEfforts,
  defaultEffort: "none",
  chatTools: undefined,
  refusedFields: [],
  explicitCache: false,
  lenient: true,
};

export const modelFor = modelTable<Model>(
  {
    "gpt-6\\.3-astra": withoutStop(always),
    "gpt-6(\\.2)?-astra|gpt-6\\.[12]-sol": always,
    "gpt-6-luna": withoutStop(v6),
    "gpt-6-sol|gpt-6\\.1-terra": v6,
    "gpt-5[.\\d]*-(pro|chat|codex|search)": unknownModel,
    "gpt-5\\.6": v56,
    "gpt-5\\.5": { ...v54, defaultEffort: "medium", onlyLongRetention: true },
    "gpt-5\\.4": v54,
    "gpt-5\\.2": v52,
    "gpt-5\\.1": { ...v52, efforts: ["none", "low", "medium", "high"] },
    "gpt-5($|-)": withoutStop({ ...v5, efforts: ["minimal", "low", "medium", "high"] }),
    "o1|o3-mini": o,
    "o3|o4": withoutStop(o),
    "gpt-4\\.1": { ...plain, window: 1_047_576, maxOutput: 32_768 },
    "gpt-4o": plain,
  },
  unknownModel,
);
