import type { Effort } from "../conversation/request.ts";
import type { MediaKind } from "../conversation/turns.ts";

/** What a model accepts. Translation reads these facts and never the model's name. */
export interface ModelTraits {
  /** Who made the model: `openai`, `anthropic`, `google`, `deepseek`, `mistral` and so on. Absent outside the catalog. */
  vendor?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  media: readonly MediaKind[];
  /** Absent on a catalog model that cannot reason. */
  reasoning?: ReasoningTraits;
  quirks: Quirks;
}

export interface ReasoningTraits {
  /** The effort levels accepted, lowest first and without `none`. Empty where the model takes only a budget. */
  efforts: readonly Effort[];
  /** The range of the token budget, where the model takes one. */
  budget?: { min: number; max: number };
  /** The model decides how long to think from the effort alone. False only where thinking needs a budget. */
  adaptive: boolean;
  /** The provider turns a budget into a level by itself. */
  mapsBudget?: boolean;
  /** Whether reasoning can be switched off, by effort `none`, `disabled` or a zero budget. */
  canStop: boolean;
  /** The highest effort that may accompany switched-off reasoning. */
  stopsUpTo?: Effort;
  /** Reasons when the request says nothing. */
  byDefault: boolean;
  /** Returns empty reasoning text unless a summary is asked for. */
  hiddenByDefault?: boolean;
  /** Signatures are refused once anything before them changes. */
  prefixBound?: boolean;
  /** The first call of each step in the current turn must carry a signature. */
  signsCalls?: boolean;
}

/** Departures from what the model's format allows in general. An absent quirk means no departure. */
export interface Quirks {
  /** When `temperature`, `top_p` and `top_k` are refused. Those that are `ignored` may still pass through. */
  noSampling?: "ever" | "while_reasoning" | "ignored";
  /** The provider ignores or maps the efforts and sampling settings that the model lacks, so they may pass through. */
  forgiving?: boolean;
  /** The most tokens that one image is billed as, where that is unusually many. */
  imageTokens?: number;
  /** Takes an output limit above `maxOutputTokens`, and reaches it over several requests. */
  longDecode?: boolean;
  /** Takes `temperature` or `top_p`, but not both. */
  oneSampler?: boolean;
  noPenalties?: boolean;
  noStopSequences?: boolean;
  /** The history cannot end with an assistant turn. */
  noPrefill?: boolean;
  noForcedTool?: boolean;
  noTools?: boolean;
  /** When function tools are refused on Chat, so that the request has to go through Responses. */
  noChatTools?: "ever" | "while_reasoning";
  /** The model is served by Responses only. */
  noChat?: boolean;
  /** Chat refuses `max_tokens` and wants `max_completion_tokens`. */
  noLegacyMaxTokens?: boolean;
  /** System text is taken only at the start of the conversation. */
  noLaterSystem?: boolean;
  /** A tool's result cannot hold images or documents. */
  noResultMedia?: boolean;
  /** Neither JSON output nor web search can be combined with function tools. */
  toolsStandAlone?: boolean;
  noOutputSchema?: boolean;
  /** Takes `verbosity`. */
  verbosity?: boolean;
  /** Takes `prompt_cache_breakpoint` and `prompt_cache_options`. */
  cacheBreakpoints?: boolean;
  /** Takes `prompt_cache_retention: "24h"`. */
  cacheRetention?: boolean;
  /** Function responses must repeat their calls' ids. */
  needsCallIds?: boolean;
  /** Searches the web on Chat, through `web_search_options`. */
  chatWebSearch?: boolean;
}
