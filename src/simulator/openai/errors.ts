import { bracketPath, type Complaint, type Failure, type Flaw } from "../refusal.ts";

export const messages = {
  401: "Incorrect API key provided. You can find your API key at https://platform.openai.com/account/api-keys.",
  429: "Rate limit reached. Please try again later.",
  500: "The server had an error while processing your request. Sorry about that!",
  503: "Our servers are currently overloaded. Please try again later.",
};

const usualCodes: Record<number, string> = {
  401: "invalid_api_key",
  429: "rate_limit_exceeded",
  500: "server_error",
  503: "server_is_overloaded",
};

export function errorObject({ status, message, param, code = usualCodes[status] }: Failure) {
  const usualType = status === 429 ? "requests" : status >= 500 ? "server_error" : "invalid_request_error";
  return { message, type: code === "insufficient_quota" ? code : usualType, param: param ?? null, code: code ?? null };
}

export function unsupported(param: string, advice = ""): Complaint {
  return {
    message: `Unsupported parameter: '${param}' is not supported with this model.${advice}`,
    param,
    code: "unsupported_parameter",
  };
}

export function wording({ issue, path, value }: Flaw): Complaint {
  const param = bracketPath(path);
  const say = (code: string, message: string) => ({ message, param, code });
  if (value === undefined) return say("missing_required_parameter", `Missing required parameter: '${param}'.`);
  switch (issue.code) {
    case "unrecognized_keys":
      return say("unknown_parameter", `Unknown parameter: '${param}'.`);
    case "invalid_type":
      return say(
        "invalid_type",
        `Invalid type for '${param}': expected ${issue.expected}, but got ${value === null ? "null" : typeof value} instead.`,
      );
    case "invalid_format":
      return say(
        "invalid_value",
        `Invalid '${param}': string does not match pattern. Expected a string that matches the pattern '${issue.pattern?.slice(1, -1)}'.`,
      );
    case "too_small":
    case "too_big": {
      const [side, bound, sign, limit] =
        issue.code === "too_big"
          ? ["above", "maximum", "<=", issue.maximum]
          : ["below", "minimum", ">=", issue.minimum];
      const edge = `${side}_${bound.slice(0, 3)}`;
      if (typeof value === "number") {
        const kind = /tokens|^n$|logprobs/.test(param) ? "integer" : "decimal";
        return say(
          `${kind}_${edge}_value`,
          `Invalid '${param}': ${kind} ${side} ${bound} value. Expected a value ${sign} ${limit}, but got ${value} instead.`,
        );
      }
      const [code, problem] =
        side === "above"
          ? [`${issue.origin}_${edge}_length`, `${issue.origin} too long`]
          : [`empty_${issue.origin}`, `empty ${issue.origin}`];
      return say(code, `Invalid '${param}': ${problem}. Expected ${bound} length ${limit}.`);
    }
    default: {
      const options =
        issue.code === "invalid_value"
          ? ` Supported values are: ${issue.values.map((option) => `'${String(option)}'`).join(", ")}.`
          : "";
      return say("invalid_value", `Invalid value for '${param}'.${options}`);
    }
  }
}
