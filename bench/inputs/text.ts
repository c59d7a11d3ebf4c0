// Generated prose and code. The same seed gives the same text.

/** `mixed` is English with the odd dash, arrow or foreign word, as most agents' histories are. */
export type Language = "ascii" | "mixed" | "chinese";

const ENGLISH =
  `the a of to and in is that it for file test function value error request should when with this from each user
  change return before after module check read write never always path result because only first project branch build`.split(
    /\s+/,
  );
const UNUSUAL = ["—", "→", "✓", "naïve", "“quoted”", "配置", "größe", "🙂"];
const CHINESE =
  "这个 文件 测试 函数 返回 错误 请求 应该 用户 修改 之前 模块 检查 读取 路径 结果 因为 项目 的 了 在 是".split(" ");

export class Writer {
  readonly #language: Language;
  #state: number;

  constructor(language: Language, seed = 1) {
    this.#language = language;
    this.#state = seed;
  }

  between(least: number, most: number): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return least + (this.#state % (most - least + 1));
  }

  pick(choices: readonly string[]): string {
    return choices[this.between(0, choices.length - 1)] ?? "";
  }

  word(): string {
    if (this.#language === "chinese") return this.pick(CHINESE);
    return ` ${this.pick(this.#language === "mixed" && this.between(1, 100) === 1 ? UNUSUAL : ENGLISH)}`;
  }

  words(count: number): string[] {
    return Array.from({ length: count }, () => this.word());
  }

  prose(sentences: number): string {
    const stop = this.#language === "chinese" ? "。" : ".";
    const sentence = () => this.words(this.between(6, 20)).join("") + stop + (this.between(1, 4) === 1 ? "\n" : "");
    return Array.from({ length: sentences }, sentence).join("").trim();
  }

  name(): string {
    return `${this.pick(ENGLISH)}_${this.pick(ENGLISH)}`;
  }

  /** Source code as a tool returns it: numbered lines, with the quotes and backslashes that JSON must escape. */
  code(lines: number): string {
    const forms = [
      () => `import { ${this.name()} } from "./${this.name()}.js";`,
      () => `export function ${this.name()}(${this.name()}, options = {}) {`,
      () => `  const ${this.name()} = await ${this.name()}(${this.name()}[${this.between(0, 999)}]);`,
      () => `  if (!${this.name()}) throw new Error("${this.words(5).join("").trim()}\\n");`,
      () => `  // ${this.words(9).join("").trim()}`,
      () => `  return ${this.name()}.map((item) => item.${this.name()});`,
      () => "}",
    ];
    return Array.from({ length: lines }, (_, line) => `${line + 1}\t${forms[this.between(0, 6)]?.()}`).join("\n");
  }

  base64(bytes: number): string {
    return Buffer.from(Uint8Array.from({ length: bytes }, () => this.between(0, 255))).toString("base64");
  }
}
