import type { Effort } from "../../conversation/request.ts";
import type { ServedModel } from "../../routing/served-model.ts";
import { midnight } from "./openai.ts";
import { pageSize, positionOf } from "./paging.ts";

export function anthropicList(all: readonly ServedModel[], query: URLSearchParams) {
  const stages = [...query.getAll("lifecycle"), ...query.getAll("lifecycle[]")].flatMap((each) => each.split(","));
  const models = all.filter((model) => stages.length === 0 || stages.includes(stageOf(model)));
  const limit = pageSize(query, "limit", 20);
  const [after, before] = [query.get("after_id"), query.get("before_id")];
  const rest = models.slice(
    after ? positionOf(models, after, "after_id") + 1 : 0,
    before ? positionOf(models, before, "before_id") : undefined,
  );
  const page = before ? rest.slice(-limit) : rest.slice(0, limit);
  return {
    data: page.map(anthropicModel),
    has_more: rest.length > limit,
    first_id: page[0]?.id ?? null,
    last_id: page.at(-1)?.id ?? null,
  };
}

export function anthropicModel(model: ServedModel) {
  return {
    type: "model",
    id: model.id,
    display_name: model.name,
    // Anthropic's own value for a release date that is not known.
    created_at: midnight("1970-01-01"),
    max_input_tokens: model.traits.contextWindow ?? null,
    max_tokens: model.traits.maxOutputTokens ?? null,
    lifecycle: stageOf(model),
    deprecated_at: null,
    retires_at: midnight(model.lifecycle.retiresOn),
    line: null,
    capabilities: model.kind === "chat" ? capabilitiesOf(model) : null,
  };
}

function stageOf({ lifecycle }: ServedModel): string {
  return lifecycle.stage === "preview" ? "active" : lifecycle.stage;
}

const support = (supported: unknown) => ({ supported: Boolean(supported) });

/** What cannot be translated is claimed only where Anthropic itself serves the model. */
function capabilitiesOf({ traits: { media, reasoning, quirks }, channels, pricing }: ServedModel) {
  const native = support(channels.every(({ provider }) => provider.type === "anthropic"));
  const search = support(pricing?.web_search_per_1k);
  const effort = (level: Effort) => support(reasoning?.efforts.includes(level));
  return {
    async_tools: support(false),
    batch: support(false),
    citations: native,
    code_execution: native,
    context_management: {
      ...native,
      clear_thinking_20251015: null,
      clear_tool_uses_20250919: null,
      compact_20260112: null,
    },
    effort: {
      ...support(reasoning?.efforts.length),
      low: effort("low"),
      medium: effort("medium"),
      high: effort("high"),
      xhigh: effort("xhigh"),
      max: effort("max"),
    },
    image_input: support(media.includes("image")),
    pdf_input: support(media.includes("document")),
    server_tools: { ...support(native.supported || search.supported), code_execution: native, web_search: search },
    structured_outputs: support(!quirks.noOutputSchema),
    thinking: {
      ...support(reasoning),
      types: {
        adaptive: support(reasoning?.adaptive),
        enabled: support(reasoning?.budget),
        disabled: support(reasoning?.canStop ?? true),
        between_tools: support(false),
      },
    },
  };
}
