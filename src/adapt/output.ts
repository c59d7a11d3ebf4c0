import { unsupported } from "../conversation/errors.ts";
import { parseObject, stringifyJson } from "../conversation/json.ts";
import { asObject, asText } from "../conversation/loose.ts";
import type { ReplyStage } from "../conversation/reply.ts";
import type { Output, Request } from "../conversation/request.ts";
import { isSystem, textOf, textPart } from "../conversation/turns.ts";
import { withoutAbsent } from "./absent-members.ts";
import type { Fitting } from "./fitting.ts";
import { fitsSubset, type Subset, tighten, wrapSchema } from "./strict-schemas.ts";

type SchemaOutput = Output & { type: "schema" };

const FIELD = "response_format";
const JSON_ONLY = "Answer with one JSON object and nothing else.";
const FENCED = /^\s*```\w*\s*|```\s*$/g;

/** Fits a request for JSON output. A schema is enforced or refused; it never becomes a mere suggestion. */
export function fitOutput(request: Request, fitting: Fitting): Request {
  const { output } = request.settings;
  const { traits, dialect } = fitting.target;
  if (!output) return request;
  if (traits.quirks.toolsStandAlone && request.tools.length) {
    throw unsupported(
      FIELD,
      "this model cannot combine JSON output with tools. Send two requests, or use a newer model.",
    );
  }
  if (output.type === "json") return fitJsonMode(request, fitting);
  if (traits.quirks.noOutputSchema || dialect.schemas === "none") {
    throw unsupported(
      FIELD,
      "this model cannot enforce a schema. Ask for a JSON object and describe it in the prompt.",
    );
  }
  const described =
    dialect.format === "messages" || dialect.format === "gemini" ? withDescriptionInside(output) : output;
  const fitted = dialect.schemas === "any" ? described : fitSchema(described, dialect.schemas, fitting);
  return fitted === output ? request : { ...request, settings: { ...request.settings, output: fitted } };
}

/** Only OpenAI's formats have a place for a description beside the schema. */
function withDescriptionInside(output: SchemaOutput): SchemaOutput {
  const { description, schema } = output;
  if (!description || description === schema.description) return output;
  return { ...output, schema: { ...schema, description: `${description}\n\n${asText(schema.description)}`.trim() } };
}

function fitJsonMode(request: Request, { target, adjustments, stages }: Fitting): Request {
  const { jsonMode } = target.dialect;
  // Later turns are not searched, so that the instruction does not come and go as the conversation grows.
  const firstAnswer = request.turns.findIndex(({ role }) => role === "assistant");
  const opening = firstAnswer < 0 ? request.turns : request.turns.slice(0, firstAnswer);
  if (jsonMode === "native") return request;
  if (jsonMode === "needs_mention" && opening.some(({ parts }) => /json/i.test(textOf(parts)))) return request;
  if (jsonMode === "none") {
    adjustments.hint(FIELD, "JSON is asked for in the prompt, as the model enforces only a schema");
    stages.push(rewriteText("`", (text) => text.replace(FENCED, "").trim()));
  }
  const position = request.turns.findIndex((turn) => !isSystem(turn));
  return { ...request, turns: request.turns.toSpliced(position, 0, { role: "system", parts: [textPart(JSON_ONLY)] }) };
}

function fitSchema(output: SchemaOutput, subset: Subset, { adjustments, stages }: Fitting): Output {
  // OpenAI takes any schema that is not strict.
  if ((subset === "openai" && !output.strict) || fitsSubset(output.schema, subset)) return output;
  const isWrapped = subset === "openai" && (output.schema.type !== "object" || output.schema.anyOf !== undefined);
  const tightened = tighten(isWrapped ? wrapSchema(output.schema, "value") : output.schema, subset);
  const { schema, described, nulled } = tightened;
  if (!fitsSubset(schema, subset)) {
    const problem =
      "this model cannot enforce the schema. Name every object's properties, and avoid recursion, allOf, not and prefixItems.";
    throw unsupported(FIELD, problem);
  }
  if (described.size) adjustments.hint(FIELD, `described and not enforced: ${[...described].slice(0, 10).join(" ")}`);
  if (isWrapped || nulled.size) {
    const restore = (text: string) => {
      const answer = parseObject(text);
      if (!answer) return text;
      const restored = withoutAbsent(answer, tightened);
      return stringifyJson(isWrapped ? (asObject(restored).value ?? null) : restored);
    };
    stages.push(rewriteText("{", restore));
  }
  return { ...output, schema };
}

/** Holds back each text that has this opening, and sends it rewritten once it is whole. */
function rewriteText(opening: string, rewrite: (text: string) => string): ReplyStage {
  return (next) => {
    let state: "undecided" | "holding" | "passing" = "passing";
    let start = "";
    return {
      open(part) {
        state = part.type === "text" ? "undecided" : "passing";
        start = "";
        next.open(part);
      },
      delta(text) {
        if (state === "passing") return next.delta(text);
        if (state === "holding") return;
        start += text;
        if (text.trim()) state = text.trimStart().startsWith(opening) ? "holding" : "passing";
        if (state === "passing") next.delta(start);
      },
      close(part) {
        if (state === "passing" || part.type !== "text") return next.close(part);
        const text = state === "holding" ? rewrite(part.text) : part.text;
        if (text) next.delta(text);
        next.close({ ...part, text, citations: undefined });
      },
    };
  };
}
