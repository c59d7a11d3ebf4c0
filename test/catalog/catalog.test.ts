import { describe, expect, test } from "vitest";
import { catalogModels, findModel, traitsOf } from "../../src/catalog/catalog.ts";
import { EFFORTS } from "../../src/conversation/request.ts";

describe("finding a model", () => {
  test.each([
    ["anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"],
    ["anthropic/claude-4.6-sonnet-20260217", "claude-sonnet-4-6"],
    ["claude-haiku-4-5@20251001", "claude-haiku-4-5"],
    ["us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"],
    ["global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"],
    ["arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-5", "claude-opus-5"],
    ["openai.gpt-5.6-luna", "gpt-5.6-luna"],
    ["gpt-5.5-2026-04-23", "gpt-5.5"],
    ["gpt-4o-2024-08-06", "gpt-4o"],
    ["gpt-4o-2024-05-13", "gpt-4o-2024-05-13"],
    ["models/gemini-3.5-flash", "gemini-3.5-flash"],
    ["GPT-5.6", "gpt-5.6-sol"],
  ])("%s is %s", (spelling, id) => expect(findModel(spelling)?.id).toBe(id));

  test.each(["gpt-5.6-tera", "claude-opus-6", "deepseek/deepseek-v4-pro:free", "constructor", ""])(
    "%j is not in the catalog",
    (name) => expect(findModel(name)).toBeUndefined(),
  );
});

describe("a model outside the catalog", () => {
  test.each([
    ["claude-opus-6", "claude-opus-5-6"],
    ["global.anthropic.claude-haiku-6", "claude-haiku-5-5"],
    ["gpt-6.4-terra", "gpt-6.1-terra"],
    ["gpt-7-nova", "gpt-6.3-astra"],
    ["gpt-5.1-codex-max", "gpt-5.1"],
    ["gemini-5-xenon", "gemini-4-argon"],
  ])("%s borrows the traits of %s", (id, relative) => expect(traitsOf(id, "chat")).toEqual(traitsOf(relative, "chat")));

  test.each(["llama3.3:70b", "openai/gpt-oss-120b", "gpt-3.5-turbo", "claude-3-haiku"])("%s may do anything", (id) => {
    expect(traitsOf(id, "chat")).toEqual({
      media: ["image", "document"],
      reasoning: { efforts: EFFORTS, adaptive: true, canStop: true, byDefault: false },
      quirks: {},
    });
  });
});

describe("every catalog model", () => {
  const models = catalogModels();

  test("is found by each of its names, which no other model has", () => {
    for (const model of models) for (const name of [model.id, ...model.aliases]) expect(findModel(name)).toBe(model);
  });

  test("has limits, and a price unless none is published", () => {
    const lacking = (has) => models.filter((model) => !has(model)).map(({ id }) => id);
    expect(lacking((model) => model.contextWindow && (model.maxOutputTokens || model.kind === "embedding"))).toEqual(
      [],
    );
    expect(lacking((model) => model.pricing?.input > 0 || model.id.includes("mythos"))).toEqual([]);
  });

  test("that reasons has a way to say how much", () => {
    for (const { id, reasoning } of models.filter((model) => model.reasoning)) {
      expect(reasoning.efforts, id).toEqual(EFFORTS.filter((effort) => reasoning.efforts.includes(effort)));
      expect(reasoning.adaptive ? reasoning.efforts[0] : reasoning.budget, id).toBeDefined();
      expect(reasoning.canStop || reasoning.byDefault, id).toBe(true);
    }
  });

  test("that is on its way out names a replacement that is not", () => {
    const replacements = models.flatMap(({ lifecycle }) => lifecycle.replacement ?? []);
    expect(new Set(replacements.map((id) => findModel(id)?.lifecycle.stage))).toEqual(new Set(["active"]));
  });
});

test.each([
  ["gpt-5.6-terra", 1_050_000, 128_000],
  ["claude-sonnet-5", 1_000_000, 128_000],
  ["claude-sonnet-4-5", 200_000, 64_000],
  ["gemini-3.5-flash", 1_048_576, 65_536],
])("%s takes %i tokens and writes %i", (id, contextWindow, maxOutputTokens) => {
  expect(findModel(id)).toMatchObject({ contextWindow, maxOutputTokens });
});
