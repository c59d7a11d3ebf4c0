import type { Lifecycle } from "../catalog/families/family.ts";
import type { ModelTraits } from "../catalog/model.ts";
import type { Pricing } from "../catalog/pricing.ts";
import type { Format } from "../conversation/format.ts";
import type { Provider } from "../providers/provider.ts";

/** A model as this gateway offers it. */
export interface ServedModel {
  readonly id: string;
  readonly name: string;
  readonly aliases: readonly string[];
  /** `unknown` outside the catalog, where the provider decides what the model can do. */
  readonly kind: "chat" | "embedding" | "unknown";
  readonly lifecycle: Lifecycle;
  /** Those of its first channel. */
  readonly traits: ModelTraits;
  /** Absent where neither the settings nor the catalog has a price. */
  readonly pricing: Pricing | undefined;
  /** The request formats that it accepts from clients. */
  readonly formats: readonly Format[];
  readonly autoCache: boolean;
  /** In the order in which they are tried, except that channels of one `rank` share the load. */
  readonly channels: Channel[];
  readonly fallbacks: ServedModel[];
}

/** One way to reach a model: a provider, one of its credentials, and the model's name there. */
export interface Channel {
  /** `provider/credential/upstream model`: the same on every gateway and after a restart. */
  readonly id: string;
  /** `provider/credential`: channels with the same account share its quota, files and caches. */
  readonly account: string;
  readonly provider: Provider;
  readonly credential: number;
  readonly upstreamModel: string;
  readonly traits: ModelTraits;
  /** The formats in which the provider serves this model. */
  readonly formats: readonly Format[];
  /** After a fallback, this is not the model that was asked for. */
  readonly model: ServedModel;
  readonly rank: number;
  readonly weight: number;
  /** A hash of `id`. */
  readonly seed: number;
}

/** The `account` of the channel that has this id. */
export function accountOf(channelId: string): string {
  return channelId.split("/", 2).join("/");
}

export interface Resolution {
  readonly model: ServedModel;
  /** The name ended in `-think`. */
  readonly think: boolean;
}
