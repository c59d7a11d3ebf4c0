import type { ModelTraits } from "../model.ts";

export interface Lifecycle {
  stage: "active" | "preview" | "deprecated" | "retired";
  /** The day on which the vendor stops, or stopped, serving the model. */
  retiresOn?: string;
  replacement?: string;
}

/** Models that accept the same requests. Limits stated here overrule those in prices.generated.json. */
export interface Family extends Omit<ModelTraits, "vendor"> {
  ids: readonly string[];
  kind?: "embedding";
}

/** One vendor's part of the catalog, with its newest families first. */
export interface VendorModels {
  vendor: string;
  families: readonly Family[];
  /** Other names under which the vendor serves the very same model. */
  aliases?: Readonly<Record<string, readonly string[]>>;
  /** Models without an entry are active, or in preview if their id says so. */
  lifecycles?: Readonly<Record<string, Lifecycle>>;
}
