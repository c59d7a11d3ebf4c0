import { type Call, World } from "../call.ts";
import { type Prompt, turn } from "../plan.ts";
import { Refusal } from "../refusal.ts";
import { list, textOf } from "../values.ts";
import { type Model, modelFor } from "./models.ts";
import type { Body, Config, Declaration, Part } from "./schema.ts";

interface Cache {
  description: { name: string; model: string; usageMetadata: { totalTokenCount: number } };
  body: Body;
}

export const caches = World.shelf<Cache>(1000);

/** One user content, or the model's consecutive contents: a streamed reply often comes back as one for each chunk. */
export interface Step {
  role: string;
  parts: Part[];
  index: number;
}

export interface Request {
  call: Call;
  id: string;
  model: Model;
  vertex: boolean;
  /** As sent. */
  body: Body;
  /** With the cached content that it names. */
  whole: Body;
  cachedTokens?: number;
  config: Config;
  steps: Step[];
  declarations: Declaration[];
}

export const callsIn = (step?: { parts?: Part[] }) =>
  list(step?.parts)
    .map((part) => part.functionCall)
    .filter((call) => call !== undefined);
export const responsesIn = (step?: { parts?: Part[] }) =>
  list(step?.parts)
    .map((part) => part.functionResponse)
    .filter((response) => response !== undefined);

export function findCache(call: Call, name: string): Cache {
  const cache = caches(call).get(name);
  if (!cache)
    throw new Refusal("cached content exists", {
      status: 403,
      message: "CachedContent not found (or permission denied)",
    });
  return cache;
}

export function readRequest(call: Call, id: string, body: Body): Request {
  const cache = body.cachedContent && !call.world.options.trusting ? findCache(call, body.cachedContent) : undefined;
  if (cache && cache.description.model !== `models/${id}`) {
    throw new Refusal(
      "cached content is for the same model",
      `Model used by GenerateContent request (models/${id}) and CachedContent (${cache.description.model}) has to be the same.`,
    );
  }
  const whole = { ...cache?.body, ...body, contents: [...list(cache?.body.contents), ...list(body.contents)] };
  const steps: Step[] = [];
  whole.contents.forEach(({ role, parts = [] }, index) => {
    const last = steps.at(-1);
    if (role === "model" && last?.role === role) last.parts.push(...parts);
    else steps.push({ role: role || "user", parts: [...parts], index });
  });
  return {
    call,
    id,
    model: modelFor(id),
    vertex: call.record.path.includes("/publishers/google/"),
    body,
    whole,
    cachedTokens: cache?.description.usageMetadata.totalTokenCount,
    config: body.generationConfig ?? {},
    steps,
    declarations: list(whole.tools).flatMap((tool) => list(tool.functionDeclarations)),
  };
}

export function segments({ tools, systemInstruction, contents }: Body): unknown[] {
  return [tools, systemInstruction, ...list(contents)];
}

export function promptOf({ id, model, whole, config, steps, declarations }: Request): Prompt {
  const { mode, allowedFunctionNames: allowed = [] } = whole.toolConfig?.functionCallingConfig ?? {};
  const { thinkingBudget, thinkingLevel } = config.thinkingConfig ?? {};
  const forced = allowed.length === 1 ? { name: String(allowed[0]) } : "required";
  const asked =
    thinkingBudget === undefined ? thinkingLevel !== undefined || model.thinksByDefault : thinkingBudget !== 0;
  const allowedNames = new Set(allowed);
  return {
    format: "gemini",
    model: id,
    system: textOf(whole.systemInstruction?.parts),
    turns: steps.map((step) =>
      turn(step.role === "model" ? "assistant" : "user", {
        text: textOf(step.parts.filter(({ thought, text }) => text && !thought)),
        calls: callsIn(step).map(({ id, name = "" }) => ({ id, name })),
        results: responsesIn(step).map(({ id, response = {} }) => ({ id, text: resultText(response) })),
      }),
    ),
    tools: declarations
      .map(({ name = "", parameters, parametersJsonSchema }) => ({ name, schema: parametersJsonSchema ?? parameters }))
      .filter(({ name }) => allowed.length === 0 || allowedNames.has(name)),
    toolChoice: mode === "ANY" ? forced : mode === "NONE" ? "none" : "auto",
    parallelCalls: true,
    webSearch: list(whole.tools).some((tool) => tool.googleSearch),
    outputSchema:
      config.responseJsonSchema ??
      config.responseSchema ??
      (config.responseMimeType === "application/json" ? {} : undefined),
    reasons: asked || model.generation >= 3,
    resumed: whole.continuationToken !== undefined,
    maxTokens: config.maxOutputTokens,
    stopSequences: config.stopSequences,
  };
}

function resultText(response: Record<string, unknown>): string {
  const result = response.output ?? response.error ?? response;
  return typeof result === "string" ? result : JSON.stringify(result);
}
