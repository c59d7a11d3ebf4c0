import { header } from "../call.ts";
import { enforce, type Rules } from "../refusal.ts";
import { checkContent } from "./content-rules.ts";
import { hasBeta, type Request } from "./request.ts";
import { checkTools } from "./tool-rules.ts";

const samplingFields = ["temperature", "top_p", "top_k"] as const;
const betaFields = Object.entries({
  context_management: ["context-management-", "compact-"],
  compaction: ["compact-"],
  mcp_servers: ["mcp-client-"],
  output_format: ["structured-outputs-2025-11-13"],
  fallbacks: ["server-side-fallback-"],
  fallback_credit_token: ["fallback-credit-"],
  resumption: ["resumption-"],
  thread: ["message-threads-"],
});

const envelopeRules: Rules<Request> = {
  "there is a message": ({ body }) => body.messages.length === 0 && "messages: at least one message is required",
  // The full list is not public, so any dated name passes.
  "betas are known": ({ betas }) => {
    const unknown = betas.find((beta) => !/^[a-z][a-z0-9-]*-20\d\d-?\d\d-?\d\d$/.test(beta));
    return (
      unknown &&
      `Unexpected value(s) \`${unknown}\` for the \`anthropic-beta\` header. Please consult our documentation or try again without the header.`
    );
  },
  "a beta field comes with its header": (request) => {
    const [field] =
      betaFields.find(([name, betas]) => name in request.body && !betas.some((beta) => hasBeta(request, beta))) ?? [];
    return field && `${field}: Extra inputs are not permitted`;
  },
  "the body is at most 32 MB": ({ call }) =>
    call.record.raw.length > 32 * 2 ** 20 && { status: 413, message: "Request exceeds the maximum size" },
  "strings are valid Unicode": ({ call }) =>
    /\\ud[89ab]/i.test(call.record.raw) &&
    /(?<!\\)(\\\\)*\\ud[89ab]\w\w(?!\\ud[c-f])/i.test(call.record.raw) &&
    "The request body is not valid JSON: no low surrogate in string",
  "the output limit is within the model's": ({ body: { max_tokens = 0, model: id }, model }) =>
    max_tokens > model.maxOutput &&
    `max_tokens: ${max_tokens} > ${model.maxOutput}, which is the maximum allowed number of output tokens for ${id}`,
  "a cache warm-up asks for no output": ({ body, mode, outputSchema, forcesTool }) =>
    body.max_tokens === 0 &&
    (body.stream || mode === "enabled" || outputSchema !== undefined || forcesTool) &&
    "max_tokens: 0 cannot be used with streaming, extended thinking, an output format or a forced tool",
  "stop sequences are not blank": ({ body }) =>
    body.stop_sequences?.some((stop) => !stop.trim()) &&
    "stop_sequences: each stop sequence must contain non-whitespace",
};

const samplingRules: Rules<Request> = {
  "the new API version has no sampling fields": ({ body, call }) => {
    const field = samplingFields.find((name) => name in body);
    return header(call, "anthropic-version") === "2026-10-21" && field && `${field}: Extra inputs are not permitted`;
  },
  "newer models take only default sampling": ({ body, model }) => {
    const field = samplingFields.find((name) => name in body && (name !== "temperature" || body[name] !== 1));
    return !model.sampling && field && `\`${field}\` is deprecated for this model.`;
  },
  "temperature and top_p exclude each other": ({ body, model }) =>
    model.sampling === "either" &&
    "temperature" in body &&
    "top_p" in body &&
    "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
  "thinking leaves sampling alone": ({ body: { temperature = 1, top_p = 1, top_k }, mode }) => {
    if (mode === "disabled") return;
    if (temperature !== 1) return "`temperature` may only be set to 1 when thinking is enabled.";
    if (top_k !== undefined) return "`top_k` must be unset when thinking is enabled.";
    return top_p < 0.95 && "`top_p` must be greater than or equal to 0.95 or unset when thinking is enabled.";
  },
};

const thinkingRules: Rules<Request> = {
  "the model has the thinking mode": ({ mode, model }) =>
    !model.modes.includes(mode) &&
    (mode === "adaptive"
      ? "adaptive thinking is not supported on this model"
      : `"thinking.type.${mode}" is not supported for this model.`),
  "the model has the effort": ({ body, model: { efforts } }) => {
    const effort = body.output_config?.effort;
    if (!effort || efforts.includes(effort)) return;
    if (efforts.length === 0) return "This model does not support the effort parameter.";
    return `This model does not support effort level '${effort}'. Supported levels: ${efforts.toSorted().join(", ")}.`;
  },
  "the highest efforts need thinking": ({ body, model, mode }) =>
    model.mustThinkAboveHigh &&
    mode !== "adaptive" &&
    /xhigh|max/.test(body.output_config?.effort ?? "") &&
    `"thinking.type.${mode}" is not supported for this model at effort '${body.output_config?.effort}'.`,
  "the budget is below the output limit": (request) => {
    const { thinking, max_tokens = Infinity, tools } = request.body;
    if (thinking?.type !== "enabled" || (interleaves(request) && tools.length > 0)) return;
    return thinking.budget_tokens >= max_tokens && "`max_tokens` must be greater than `thinking.budget_tokens`.";
  },
  "beta thinking settings come with their header": (request) => {
    const { thinking } = request.body;
    if (thinking?.type !== "enabled" && thinking?.type !== "adaptive") return;
    if (thinking.block_binding && !hasBeta(request, "thinking-binding-controls-2026-08-01")) {
      return `thinking.${thinking.type}.block_binding: Extra inputs are not permitted`;
    }
    return (
      /updates|titles/.test(thinking.display ?? "") &&
      !hasBeta(request, `thinking-display-${thinking.display}-`) &&
      `thinking.${thinking.type}.display: Input should be 'summarized' or 'omitted'`
    );
  },
};

export function interleaves(request: Request): boolean {
  return request.model.interleaves === true && hasBeta(request, "interleaved-thinking-2025-05-14");
}

export function checkRequest(request: Request): void {
  for (const rules of [envelopeRules, thinkingRules, samplingRules]) enforce(rules, [request]);
  checkTools(request);
  checkContent(request);
}
