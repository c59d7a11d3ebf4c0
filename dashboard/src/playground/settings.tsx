import type { ChangeEvent } from "react";
import { Field, Select } from "../ui/controls.tsx";
import type { Setup, Tool } from "./formats/format.ts";

const EFFORTS = { "": "Default", low: "Low", medium: "Medium", high: "High" };

const SAMPLE_TOOL: Tool = {
  name: "get_weather",
  description: "A city's weather.",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export const FIRST_DRAFT = {
  key: "",
  system: "",
  effort: "",
  temperature: "",
  maxTokens: "",
  tools: JSON.stringify([SAMPLE_TOOL], undefined, 2),
};

/** The settings as they are typed. */
export type Draft = typeof FIRST_DRAFT;

export function setupOf(model: string, draft: Draft): Setup | Error {
  const tools = toolsOf(draft.tools);
  if (tools instanceof Error) return tools;
  const number = (text: string) => (text ? Number(text) : undefined);
  return {
    model,
    system: draft.system || undefined,
    tools: tools.length > 0 ? tools : undefined,
    effort: draft.effort || undefined,
    temperature: number(draft.temperature),
    maxTokens: number(draft.maxTokens),
  };
}

function toolsOf(text: string): Tool[] | Error {
  const problem = new Error("Tools must be a JSON list of objects, each with a name, or be left empty.");
  try {
    const tools: unknown = JSON.parse(text.trim() || "[]");
    return Array.isArray(tools) && tools.every((tool) => typeof tool?.name === "string") ? tools : problem;
  } catch {
    return problem;
  }
}

export function Settings({ draft, onChange }: { draft: Draft; onChange(draft: Draft): void }) {
  const bind = (name: keyof Draft) => ({
    value: draft[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) =>
      onChange({ ...draft, [name]: target.value }),
  });
  return (
    <section className="card settings stack" aria-label="Settings">
      <Field label="System prompt">
        <textarea rows={2} placeholder="None" {...bind("system")} />
      </Field>
      <div className="thirds">
        <Field label="Reasoning">
          <Select
            label="Reasoning"
            options={EFFORTS}
            value={draft.effort}
            onChange={(effort) => onChange({ ...draft, effort })}
          />
        </Field>
        <Field label="Temperature">
          <input type="number" min={0} max={2} step={0.1} placeholder="Default" {...bind("temperature")} />
        </Field>
        <Field label="Max tokens">
          <input type="number" min={1} placeholder="Default" {...bind("maxTokens")} />
        </Field>
      </div>
      <Field label="Tools">
        <textarea className="mono" rows={13} spellCheck={false} placeholder="None" {...bind("tools")} />
      </Field>
      <Field label="Send with another key">
        <input type="password" autoComplete="new-password" placeholder="The admin key" {...bind("key")} />
      </Field>
    </section>
  );
}
