import { Refusal } from "../refusal.ts";
import { sealer } from "../signatures.ts";
import { digest, firstRepeated } from "../values.ts";
import { type Request, responsesIn, type Step } from "./request.ts";

export const thoughtSeal = sealer<{ model: string; prefix: string }>("gemini thought");

const placeholders = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].flatMap((text) => [
  text,
  btoa(text),
]);

/** How a step was cut into parts, its thought summaries and its signatures are no part of the prefix. */
function essence({ role, parts }: Step): unknown {
  const said = parts.filter(({ thought }) => !thought);
  const others = said.filter(({ text }) => text === undefined).map((part) => ({ ...part, thoughtSignature: null }));
  return [role, said.map(({ text = "" }) => text).join(""), others];
}

/** Checks the signatures that came back, and returns the prefix that the next one is bound to. */
export function readSignatures(request: Request): string {
  const { model, whole, steps } = request;
  const turnStart = steps.findLastIndex((step) => step.role === "user" && responsesIn(step).length === 0);
  let prefix = model.generation === 4 ? digest([whole.systemInstruction?.parts, whole.tools]) : "";
  steps.forEach((step, at) => {
    const first = step.parts.find(({ functionCall }) => functionCall);
    if (model.generation >= 3 && at > turnStart && first && !first.thoughtSignature) {
      throw new Refusal(
        "each step of the current turn is signed",
        `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. Additional data, function call \`default_api:${first.functionCall?.name}\` , position ${step.index + 1}.`,
      );
    }
    checkStep(request, step, prefix);
    if (prefix) prefix = digest(essence(step), prefix);
  });
  return prefix;
}

function checkStep({ call, id, model, config }: Request, { parts }: Step, prefix: string): void {
  const signatures = parts.flatMap(({ thoughtSignature: signature }) =>
    signature && !placeholders.includes(signature) ? signature : [],
  );
  if (model.generation === 4 && firstRepeated(signatures))
    throw new Refusal(
      "a signature is not copied onto sibling calls",
      "Invalid thought signature: it appears on more than one part.",
    );
  for (const signature of signatures) {
    const claims = thoughtSeal.verify(call, signature);
    if (!claims && !call.world.options.trusting)
      throw new Refusal("a signature is genuine", "Corrupted thought signature.");
    if (claims?.model === id && claims.prefix !== prefix && config.thinkingConfig?.prefixMismatchBehavior !== "DROP") {
      throw new Refusal(
        "a signature follows the prefix it was made for",
        "Invalid thought signature: the conversation before it has changed.",
      );
    }
  }
}
