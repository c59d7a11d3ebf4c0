import * as z from "zod";
import { nearestNames } from "../catalog/suggest.ts";

export type Path = readonly PropertyKey[];

export interface Problem {
  path: Path;
  cause: string;
}

/** Settings that cannot be used. The message has a line for each problem, and shows no secret. */
export class SettingsError extends Error {
  override readonly name = "SettingsError";
}

export function describe({ path, cause }: Problem): string {
  const place = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`)).join("");
  return place ? `${place.replace(/^\./, "")}: ${cause}` : `the settings ${cause}`;
}

export function advice(name: string, known: readonly string[]): string {
  const [nearest] = nearestNames(name, known);
  if (nearest) return `Did you mean ${nearest}?`;
  return known.length > 0 && known.length <= 20 ? `Choose from ${known.join(", ")}.` : "";
}

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a set of `key: value` lines",
  record: "a set of `name: value` lines",
};

/** Words zod's findings for someone who is editing the file. */
export function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  if (issue.input === null) return "has no value. Give it one, or remove it.";
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return `is not a setting. ${advice(issue.keys[0] ?? "", known)}`;
    }
    case "invalid_type": {
      const needsQuotes = issue.expected === "string" && typeof issue.input !== "object";
      return `must be ${KINDS[issue.expected] ?? issue.expected}${needsQuotes ? ". Put it in quotes." : ""}`;
    }
    case "invalid_value":
      return `is not one of the choices. ${advice(String(issue.input), issue.values.map(String))}`;
    case "invalid_key":
      return `this name ${issue.issues[0]?.message}`;
    case "too_small":
      return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `must be ${issue.inclusive ? "at most" : "below"} ${issue.maximum}`;
    default:
      return undefined;
  }
}

export function problemOf(issue: z.core.$ZodIssue): Problem {
  const path = issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  return { path, cause: issue.message };
}
