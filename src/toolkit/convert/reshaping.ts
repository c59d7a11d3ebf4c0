// The gateway reports none of these: the model reads the same, and what shows in a reply is undone on the way back.
// Whoever keeps a converted file has to know of them.
import type { Target } from "../../catalog/target.ts";
import type { Adjustments } from "../../conversation/adjustments.ts";
import type { Request } from "../../conversation/request.ts";
import { isSystem, type ResultPart, type Turn } from "../../conversation/turns.ts";

export function reportReshaping(given: Request, sent: Request, { dialect }: Target, adjustments: Adjustments): void {
  const kept = new Set(sent.tools.map(({ name, type }) => `${type} ${name}`));
  for (const { name, type } of given.tools) {
    if (!kept.has(`${type} ${name}`))
      adjustments.hint(`the tool ${name}`, "renamed, reshaped or left out: see the result");
  }
  if (given.settings.output !== sent.settings.output)
    adjustments.hint("the output schema", "rewritten in the subset that the model enforces");

  const before = new Census(given.turns);
  const after = new Census(sent.turns);
  const report = (hasHappened: boolean, what: string, change: string) => {
    if (hasHappened) adjustments.recovery(what, change);
  };
  const hasOtherCalls = before.calls.some((label, index) => label !== after.calls[index]);
  report(hasOtherCalls, "a call's id or name", "replaced by one that the API takes");
  report(after.laterSystems < before.laterSystems, "a later system message", "now user text in <system> tags");
  report(after.systems > before.systems, "a system message", "added, to ask for JSON");
  report(after.media < before.media, "a text document", "now plain text");
  report(after.resultMedia < before.resultMedia, "media in a tool result", "now in a user message after it");
  report(after.foundTools < before.foundTools, "a tool that a search found", "now named in the result's text");
  report(before.errors > 0 && !dialect.errorResults, "a failed tool result", 'now text that starts with "Error"');
}

class Census {
  /** Each call's id, then its name. */
  readonly calls: string[] = [];
  systems = 0;
  laterSystems = 0;
  media = 0;
  resultMedia = 0;
  foundTools = 0;
  errors = 0;

  constructor(turns: readonly Turn[]) {
    let hasBegun = false;
    for (const turn of turns) {
      if (!isSystem(turn)) hasBegun = true;
      else {
        this.systems += turn.parts.length;
        if (hasBegun) this.laterSystems++;
      }
      for (const part of turn.parts) {
        if (part.type === "call") this.calls.push(part.id, part.name);
        else if (part.type === "result") this.addResult(part);
        else if (part.type === "media" && turn.role === "user") this.media++;
      }
    }
  }

  private addResult({ parts, isError }: ResultPart): void {
    if (isError) this.errors++;
    for (const { type } of parts) {
      if (type === "found_tool") this.foundTools++;
      if (type !== "media") continue;
      this.media++;
      this.resultMedia++;
    }
  }
}
