import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { loadSettings, SettingsError } from "../../src/settings/load.ts";

let cwd;
beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), "dragoman-settings-"));
});
afterEach(() => rmSync(cwd, { recursive: true }));

function load(content, env = {}) {
  writeFileSync(join(cwd, "dragoman.yaml"), content);
  return loadSettings({ env, cwd });
}

const PROVIDER = "providers:\n  gpt:\n    type: openai\n    api_key: sk-secret\n";
const AZURE = "providers:\n  gpt:\n    type: azure\n    base_url: https://mine.openai.azure.com";
const MODEL = `${PROVIDER}models:\n  terra:\n    channels:\n      - provider: gpt\n`;
const variable = (name) => `\${${name}}`;

describe("without a file", () => {
  test("providers come from the environment", () => {
    const { providers } = loadSettings({
      env: { ANTHROPIC_API_KEY: "a", GEMINI_API_KEY: "g", OPENAI_API_KEY: "" },
      cwd,
    });
    expect(Object.keys(providers)).toEqual(["anthropic", "gemini"]);
    expect(providers.gemini).toMatchObject({ type: "gemini", api_key: ["g"] });
  });

  test("and without keys, the demo provider answers", () => {
    expect(loadSettings({ env: {}, cwd })).toMatchObject({
      providers: { demo: { type: "demo" } },
      database: join(cwd, "dragoman.db"),
      public_catalog: false,
      cors: { origins: [] },
      log: { capture_bodies: false },
    });
  });

  test("dragoman.yml is not passed over in silence", () => {
    writeFileSync(join(cwd, "dragoman.yml"), PROVIDER);
    expect(() => loadSettings({ env: {}, cwd })).toThrow("rename it to dragoman.yaml");
  });

  test("a file that was asked for is missed", () => {
    expect(() => loadSettings({ file: "other.yaml", env: {}, cwd })).toThrow(/other\.yaml: there is no such file/);
  });
});

describe("a file", () => {
  const json = { providers: { gpt: { type: "openai", api_key: "sk-secret" } } };

  test.each([
    ["a byte order mark", `\uFEFF${PROVIDER}`],
    ["Windows line ends", PROVIDER.replaceAll("\n", "\r\n")],
    ["carriage returns alone", PROVIDER.replaceAll("\n", "\r")],
    ["JSON indented with tabs", JSON.stringify(json, null, "\t")],
    ["a merge key", "providers:\n  gpt:\n    <<: {type: openai}\n    api_key: [sk-secret]"],
    ["a variable between braces", `providers: { gpt: { type: openai, api_key: ${variable("KEY")} } }`],
  ])("means the same with %s", (_, content) => expect(load(content, { KEY: "sk-secret\n" })).toEqual(load(PROVIDER)));

  test("keeps paths relative to itself", () => {
    mkdirSync(join(cwd, "etc"));
    writeFileSync(
      join(cwd, "etc/a.yaml"),
      "database: ./a.db\nproviders: {v: {type: vertex, credentials_file: sa.json}}",
    );
    expect(loadSettings({ file: "etc/a.yaml", env: {}, cwd })).toMatchObject({
      database: join(cwd, "etc/a.db"),
      providers: { v: { credentials_file: join(cwd, "etc/sa.json") } },
    });
    expect(load("database: postgres://db/gateway").database).toBe("postgres://db/gateway");
  });

  test("that names providers ignores the keys in the environment", () => {
    expect(Object.keys(load(PROVIDER, { GEMINI_API_KEY: "g" }).providers)).toEqual(["gpt"]);
  });

  test.each(["007", "true", "a: b # c", "[x", "$&", variable("OTHER")])("takes the variable %j as text", (value) => {
    expect(load(`admin_key: ${variable("KEY")}`, { KEY: value }).admin_key).toBe(value);
  });

  test("takes numbers and switches from variables, and ignores those in comments", () => {
    const content = `public_catalog: ${variable("ON")} # ${variable("UNSET")}\nlimits:\n  max_sockets: ${variable("N")}`;
    expect(load(content, { ON: "true", N: "12" })).toMatchObject({ public_catalog: true, limits: { max_sockets: 12 } });
  });

  test("can spell a variable literally", () => {
    expect(load(`admin_key: $${variable("KEY")}`).admin_key).toBe(variable("KEY"));
  });
});

describe("a wrong file is refused with its line and the cause", () => {
  test.each([
    [`${PROVIDER}    base_ulr: x`, "line 5: providers.gpt.base_ulr: is not a setting. Did you mean base_url?"],
    [
      PROVIDER.replace("openai", "antropic"),
      "line 3: providers.gpt.type: is not one of the choices. Did you mean anthropic?",
    ],
    [`${PROVIDER}admin_key: ${variable("NOPE")}`, "line 5: the environment variable NOPE is not set"],
    [`${PROVIDER}admin_key: ${variable("A:-b")}`, "line 5: a variable is written"],
    [`${PROVIDER}admin_key: 12345`, "line 5: admin_key: must be text. Put it in quotes."],
    [`${PROVIDER}    api_key: sk-secret`, "line 5: this key appears twice"],
    [`${PROVIDER}\tregion: x`, "line 5: YAML does not allow tabs"],
    [PROVIDER.replace("type: ", "type:"), "line 3: this line is not a setting. Write `key: value`"],
    [`${PROVIDER}---\nadmin_key: x`, "line 5: a second YAML document"],
    [
      `${PROVIDER}    base_url: localhost:8000`,
      "line 5: providers.gpt.base_url: must be an address that starts with http",
    ],
    [`${PROVIDER}    base_url: https://me:sk-secret@llm.example`, "line 5: providers.gpt.base_url: cannot hold a user"],
    [`${PROVIDER}    base_url: https://llm.example/v1?key=sk-secret`, "base_url: cannot have a ? or # part"],
    [`${PROVIDER}    base_url: https://me:12#sk-secret@llm.example`, "base_url: cannot have a ? or # part"],
    [`${AZURE}/openai/deployments/d/chat/completions?api-version=2025-01-01`, "Put api-version in api_version"],
    [`${AZURE}/openai/deployments/d`, "base_url: must end before /openai"],
    [`${PROVIDER}    region: eu`, "line 5: providers.gpt.region: applies only to a provider of type bedrock"],
    [`${PROVIDER}    headers: {x-key: "sk-secret\\nhost: x"}`, "line 5: providers.gpt.headers.x-key: can hold only"],
    [`${PROVIDER}    formats: [responses]`, "Did you mean openai_responses?"],
    [`${PROVIDER}models:`, "line 5: models: has no value"],
    [`${PROVIDER}database: mysql://a:sk-secret@db`, "line 5: database: must be a file's path or a postgres:// address"],
    [PROVIDER.replace("openai", "openai-compatible"), "line 2: providers.gpt.base_url: is required"],
    [PROVIDER.replace("gpt", "my/gpt"), "line 2: providers.my/gpt: this name can hold only"],
    [
      `${MODEL}      - provider: gtp`,
      "line 9: models.terra.channels[1].provider: no provider is named gtp. Did you mean gpt?",
    ],
    [`${MODEL}        weight: 0`, "line 9: models.terra.channels[0].weight: must be above 0"],
    [`${MODEL}    fallbacks: sol`, "line 9: models.terra.fallbacks[0]: sol is not under models"],
    [`${MODEL}    fallbacks: [terra]`, "line 9: models.terra.fallbacks[0]: a model cannot be its own fallback"],
    [`${MODEL}    aliases: [terra]`, "line 9: models.terra.aliases[0]: terra already names the model terra"],
    [`${MODEL}    like: gpt-5.6-tera`, "is not in the catalog. Did you mean gpt-5.6-terra?"],
    [
      `${MODEL}    pricing:\n      input: 0,60\n      output: 1`,
      "line 10: models.terra.pricing.input: must be a number",
    ],
    [`${MODEL}    pricing: {input: 0.0000006, output: 1}`, "line 9: models.terra.pricing.input: can have six decimals"],
    [`${MODEL}    pricing: {input: 1}`, "line 9: models.terra.pricing.output: is required"],
    ["\n", "the file is empty"],
    ["- a list", "line 1: the settings must be a set of `key: value` lines"],
    [Buffer.from(PROVIDER, "utf16le"), "Save it as UTF-8"],
  ])("and without any secret (%#)", (content, message) => {
    expect(() => load(content)).toThrow(SettingsError);
    expect(() => load(content)).toThrow(message);
    expect(() => load(content)).toThrow(/^dragoman\.yaml(?!.*sk-secret)/s);
  });
});
