// Codex offers its patch tool, efforts and the true context window only for models that it finds described this way.
import type { ServedModel } from "../../routing/served-model.ts";

// These take the place of Codex's own system prompt.
const BASE_INSTRUCTIONS = `You are a coding agent that works in the user's workspace, through the tools that you are given.
Read the code that a task touches before you change it, and follow its conventions and any AGENTS.md that applies.
Edit files with apply_patch. Make the smallest change that does the whole job, and never undo work that is not yours.
Run the relevant tests or build where you can. Ask first before any command that destroys data.
Carry on until the task is done. Then say briefly what you changed, what you checked, and what is left.`;

export function codexModels(models: readonly ServedModel[]) {
  return models.filter(({ kind, formats }) => kind !== "embedding" && formats.includes("responses")).map(codexModel);
}

function codexModel({ id, name, lifecycle, traits }: ServedModel, position: number) {
  const efforts = traits.reasoning?.adaptive
    ? traits.reasoning.efforts
    : traits.reasoning
      ? ["low", "medium", "high"]
      : [];
  return {
    slug: id,
    display_name: name,
    base_instructions: BASE_INSTRUCTIONS,
    context_window: traits.contextWindow,
    input_modalities: traits.media.includes("image") ? ["text", "image"] : ["text"],
    apply_patch_tool_type: "freeform",
    shell_type: "unified_exec",
    supported_reasoning_levels: efforts.map((effort) => ({ effort, description: `Reasons with ${effort} effort` })),
    // Outside the catalog, the model may not reason at all.
    default_reasoning_level: traits.vendor && (efforts.find((effort) => /^(medium|high)$/.test(effort)) ?? efforts[0]),
    visibility: lifecycle.stage === "retired" ? "hide" : "list",
    supported_in_api: true,
    priority: position,
    support_verbosity: traits.quirks.verbosity === true,
    truncation_policy: { mode: "tokens", limit: 10_000 },
    experimental_supported_tools: [],
  };
}
