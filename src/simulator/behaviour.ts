import { sample } from "./json-schema.ts";
import type { Block, Plan, Tool, View } from "./plan.ts";

const notice = "This is an offline demo: a simulated model, not a real one.";
const source = { url: "https://example.com/zurich", title: "Zürich today" };

/** The unscripted model: two parallel calls, one more call, then an answer that quotes their results. */
export function defaultPlan(view: View): Plan {
  const calls = toolsToCall(view).map((tool, index) => callTo(tool, view.step * 2 + index - 2));
  const thought: Block = { type: "reasoning", text: `Step ${view.step}: weighing “${lastWords(view.question)}”.` };
  return { blocks: [...(view.reasons ? [thought] : []), ...(calls.length > 0 ? calls : answer(view))] };
}

function toolsToCall({ tools, toolChoice, step, parallelCalls }: View): Tool[] {
  if (typeof toolChoice === "object") return tools.filter(({ name }) => name === toolChoice.name).slice(0, 1);
  const [first, second = first, third = first] = tools;
  if (!first || !second || !third || toolChoice === "none") return [];
  if (step === 1) return parallelCalls ? [first, second] : [first];
  return step === 2 || toolChoice === "required" ? [third] : [];
}

function callTo({ name, namespace, custom, schema }: Tool, variant: number): Block {
  const input = sample(custom ? { type: "string" } : (schema ?? {}), variant);
  return { type: "call", name, namespace, custom, input };
}

function answer({ outputSchema, results, webSearch, toolChoice, question }: View): Block[] {
  if (outputSchema) return [{ type: "text", text: JSON.stringify(sample(outputSchema, 0)) }];
  if (results.length > 0) {
    return [{ type: "text", text: `The tools said: ${results.map(({ text }) => text).join(" · ")} — ${notice}` }];
  }
  const text = `You said: “${lastWords(question)}”. ${notice}`;
  if (!webSearch || toolChoice === "none") return [{ type: "text", text }];
  return [
    { type: "search", query: lastWords(question), sources: [source] },
    { type: "text", text, citations: [source] },
  ];
}

function lastWords(text: string): string {
  return text.trim().slice(-200).toWellFormed();
}
