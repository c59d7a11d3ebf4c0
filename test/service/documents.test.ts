import { expect, test } from "vitest";
import { MODELS, useGateway } from "../support/gateway.ts";

const stack = useGateway();
const PDF = { file_data: `data:application/pdf;base64,${btoa("%PDF-1.7 a page")}`, filename: "a.pdf" };

async function askAbout(file, model, budget_usd) {
  const { key } = await stack.newKey({ budget_usd });
  const input = [{ role: "user", content: [{ type: "input_file", ...file }] }];
  const { status } = await stack.post(
    "/v1/responses",
    { model, input, max_output_tokens: 500 },
    { authorization: `Bearer ${key}` },
  );
  return { status, calls: stack.sim.requests.filter(({ method }) => method === "POST").length };
}

test.each(["messages", "responses", "gemini"])(
  "a small budget buys a small PDF on %s, once the provider has counted it",
  async (upstream) => {
    expect(await askAbout(PDF, MODELS[upstream], 0.1)).toEqual({ status: 200, calls: 2 });
  },
);

test("a budget that can hold the whole window needs no count", async () => {
  expect(await askAbout(PDF, MODELS.messages, 1000)).toEqual({ status: 200, calls: 1 });
});

test("a linked document, which could change after a count, still needs the whole window", async () => {
  expect(await askAbout({ file_url: "https://example.com/a.pdf" }, MODELS.messages, 0.1)).toEqual({
    status: 402,
    calls: 0,
  });
});
