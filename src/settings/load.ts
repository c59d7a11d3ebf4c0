import { existsSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isObject } from "../conversation/json.ts";
import { inconsistencies } from "./consistency.ts";
import { type Environment, SettingsDocument } from "./document.ts";
import { describe, explain, type Problem, problemOf, SettingsError } from "./problems.ts";
import { type Settings, settingsSchema } from "./schema.ts";

export { SettingsError };

const DEFAULT_FILE = "dragoman.yaml";
const MISSPELT_FILE = "dragoman.yml";
const KEY_VARIABLES = { openai: "OPENAI_API_KEY", anthropic: "ANTHROPIC_API_KEY", gemini: "GEMINI_API_KEY" };
const NOT_A_PATH = /^(?::memory:$|postgres(?:ql)?:\/\/)/;

const READ_FAILURES: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  EISDIR: "this is a folder, not a settings file",
  EACCES: "permission to read it was denied",
};

/** Reads `file`, or dragoman.yaml in `cwd` if there is one. Paths in a file are relative to that file. */
export function loadSettings({ file, env, cwd }: { file?: string; env: Environment; cwd: string }): Settings {
  const name = file ?? DEFAULT_FILE;
  const path = resolve(cwd, name);
  const isAbsent = file === undefined && !existsSync(path);
  if (isAbsent && existsSync(resolve(cwd, MISSPELT_FILE))) {
    throw new SettingsError(`${MISSPELT_FILE}: rename it to ${DEFAULT_FILE}, or pass it with --config.`);
  }
  const document = isAbsent ? undefined : new SettingsDocument(name, read(path), env);
  const settings = validate(document?.value ?? {}, env, (problem) => document?.describe(problem) ?? describe(problem));
  const folder = dirname(path);
  if (!NOT_A_PATH.test(settings.database)) settings.database = resolve(folder, settings.database);
  for (const provider of Object.values(settings.providers)) {
    provider.credentials_file &&= resolve(folder, provider.credentials_file);
  }
  return settings;
}

/** Checks settings that are already in memory, and fills in the defaults. */
export function parseSettings(value: unknown): Settings {
  return validate(value, {}, describe);
}

function read(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new SettingsError(`${path}: ${READ_FAILURES[code] ?? message}`);
  }
}

function validate(value: unknown, env: Environment, describeProblem: (problem: Problem) => string): Settings {
  const complete = isObject(value) ? { ...settingsFromEnvironment(env), ...value } : value;
  const parsed = settingsSchema.safeParse(complete, { error: explain });
  const problems = parsed.success ? inconsistencies(parsed.data) : parsed.error.issues.map(problemOf);
  if (!parsed.success || problems.length > 0) throw new SettingsError(problems.map(describeProblem).join("\n"));
  return parsed.data;
}

function settingsFromEnvironment(env: Environment) {
  const providers = Object.entries(KEY_VARIABLES)
    .filter(([, variable]) => env[variable]?.trim())
    .map(([type, variable]) => [type, { type, api_key: env[variable] }]);
  return {
    admin_key: env.DRAGOMAN_ADMIN_KEY || undefined,
    providers: providers.length > 0 ? Object.fromEntries(providers) : { demo: { type: "demo" } },
  };
}
