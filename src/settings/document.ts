import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from "yaml";
import { describe, type Path, type Problem, SettingsError } from "./problems.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

// YAML would read the braces of `{ api_key: ${NAME} }` as a nested map, so private-use characters stand in for them.
const VARIABLE = /\$\{([^{}\n]*)\}/g;
const MASKED_VARIABLE = /(\$?)\$\uE000([^\uE001]*)\uE001/g;
const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

const SYNTAX_ADVICE: Partial<Record<YAMLError["code"], string>> = {
  DUPLICATE_KEY: "this key appears twice. Remove one.",
  TAB_AS_INDENT: "YAML does not allow tabs for indentation. Use spaces.",
  MULTIPLE_DOCS: "a second YAML document starts here. Keep one.",
  MULTILINE_IMPLICIT_KEY: "this line is not a setting. Write `key: value`, with a plain space after the colon.",
  BLOCK_AS_IMPLICIT_KEY: "check the indentation here and on the next line, and quote any value that holds `: `.",
};

/** A settings file that remembers on which line each setting stands. */
export class SettingsDocument {
  readonly value: unknown;
  private readonly file: string;
  private readonly lines = new LineCounter();
  private readonly yaml: Document;

  constructor(file: string, text: string, env: Environment) {
    if (text.includes("\0")) throw new SettingsError(`${file}: this is not UTF-8 text. Save it as UTF-8.`);
    if (text.trim() === "") throw new SettingsError(`${file}: the file is empty. Without one, the defaults apply.`);
    this.file = file;
    const masked = text.replace(/\r\n?/g, "\n").replace(VARIABLE, "$$\uE000$1\uE001");
    this.yaml = parseDocument(masked, { lineCounter: this.lines, prettyErrors: false, merge: true, stringKeys: true });
    const [fault] = [...this.yaml.errors, ...this.yaml.warnings];
    if (fault)
      throw new SettingsError(this.at(fault.pos[0], SYNTAX_ADVICE[fault.code] ?? `invalid YAML: ${fault.message}`));
    this.expandVariables(env);
    try {
      this.value = this.yaml.toJS() ?? {};
    } catch (error) {
      throw new SettingsError(`${file}: ${error instanceof Error ? error.message : error}`);
    }
  }

  describe(problem: Problem): string {
    return this.at(this.offsetOf(problem.path), describe(problem));
  }

  private at(offset: number, message: string): string {
    return `${this.file}, line ${Math.max(1, this.lines.linePos(offset).line)}: ${message}`;
  }

  /** Runs after parsing, so that nothing in a variable's value is read as YAML. */
  private expandVariables(env: Environment): void {
    const faults: string[] = [];
    visit(this.yaml, {
      Scalar: (_, node) => {
        if (typeof node.value !== "string") return;
        node.value = node.value.replace(MASKED_VARIABLE, (_match, escaped: string, name: string) => {
          if (escaped) return `\${${name}}`;
          const value = env[name];
          if (typeof value === "string" && value !== "") return value;
          const cause = VARIABLE_NAME.test(name)
            ? `the environment variable ${name} is ${value === "" ? "empty" : "not set"}`
            : `a variable is written \${NAME}, with letters, digits and _ alone. Write $\${ for a literal \${.`;
          faults.push(this.at(node.range?.[0] ?? 0, cause));
          return "";
        });
      },
    });
    if (faults.length > 0) throw new SettingsError(faults.join("\n"));
  }

  /** Where the setting starts or, if it is missing, the nearest one around it. */
  private offsetOf(path: Path): number {
    let node: unknown = this.yaml.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.get(step, true) : pair?.value;
      const start = pair?.key ?? node;
      if (!isNode(start)) break;
      offset = start.range?.[0] ?? offset;
    }
    return offset;
  }
}
