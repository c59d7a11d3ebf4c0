import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";

export interface Complaint {
  message: string;
  status?: number;
  /** OpenAI's fields. */
  param?: string;
  code?: string;
  /** Seconds. */
  retryAfter?: number;
}

export type Failure = Complaint & { status: number };

/** An error on its way to a provider's envelope. */
export class Refusal extends Error {
  readonly rule: string;
  readonly complaint: Failure;

  constructor(rule: string, complaint: string | Complaint) {
    const details = typeof complaint === "string" ? { message: complaint } : complaint;
    super(details.message);
    this.rule = rule;
    this.complaint = { status: 400, ...details };
  }
}

/** Checks, each named for what it demands. A check returns the provider's complaint, or anything falsy. */
export type Rules<Subject> = Record<string, (subject: Subject) => string | Complaint | false | null | undefined>;

export function enforce<Subject>(rules: Rules<Subject>, subjects: Iterable<Subject>): void {
  for (const subject of subjects) {
    for (const rule in rules) {
      const complaint = rules[rule]?.(subject);
      if (complaint) throw new Refusal(rule, complaint);
    }
  }
}

export interface Flaw {
  issue: z.core.$ZodIssue;
  /** Ends in the offending field, even when that field is unknown. */
  path: PropertyKey[];
  value: unknown;
}

export const REPORTING = { reportInput: true, error: english().localeError };

/** Compiling takes milliseconds, which only a schema in steady use repays. */
const USES_BEFORE_COMPILING = 100;
const inUse = new WeakMap<z.ZodMiniType, { uses: number; parser: z.ZodMiniType }>();

function parserFor<T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T> {
  const entry = inUse.get(schema) ?? { uses: 0, parser: schema };
  if (entry.uses++ === 0) inUse.set(schema, entry);
  if (entry.uses === USES_BEFORE_COMPILING) entry.parser = z.compile(schema);
  return entry.parser as z.ZodMiniType<T>;
}

export function parseShape<T>(schema: z.ZodMiniType<T>, body: unknown, word: (flaw: Flaw) => string | Complaint): T {
  const result = parserFor(schema).safeParse(body, REPORTING);
  if (result.success) return result.data;
  const [flaw] = flaws(result.error.issues, []);
  throw new Refusal("the body has the documented shape", flaw ? word(flaw) : result.error.message);
}

/** In a union, blames the branch that matched furthest. */
function flaws(issues: z.core.$ZodIssue[], parent: PropertyKey[]): Flaw[] {
  return issues.map((issue) => {
    const path = [...parent, ...issue.path];
    if (issue.code === "unrecognized_keys") return { issue, path: [...path, ...issue.keys.slice(0, 1)], value: null };
    const branches =
      issue.code === "invalid_union" ? issue.errors.flatMap((branch) => flaws(branch, path)[0] ?? []) : [];
    return branches.sort((a, b) => b.path.length - a.path.length)[0] ?? { issue, path, value: issue.input };
  });
}

/** `messages[0].content`, as OpenAI and Google write a path. */
export function bracketPath(path: PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`))
    .join("");
}
