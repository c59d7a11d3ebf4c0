import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FORMATS } from "../../src/index.ts";
import { checkEndpoint } from "../../src/toolkit/check/check.ts";
import { ADMIN_KEY, MODELS, PROVIDER_KEY, useGateway } from "../support/gateway.ts";
import { dragoman } from "./support.ts";

const stack = useGateway();
const check = (url, model, more = {}) =>
  checkEndpoint({ url, model, key: ADMIN_KEY, timeoutSeconds: 20, env: {}, ...more });
const failures = ({ formats }) => formats.flatMap(({ steps }) => steps.filter(({ status }) => status === "failed"));

test.each(FORMATS)("passes on the gateway in every format, on a %s provider", async (upstream) => {
  const report = await check(`${stack.url}/v1/`, MODELS[upstream]);
  expect(failures(report)).toEqual([]);
  expect(report.formats.map(({ steps }) => steps.filter(({ status }) => status === "passed").length)).toEqual([
    6, 7, 6, 6,
  ]);
  expect(report.passed).toBe(true);
});

test.each(["responses", "messages", "gemini"])("passes on a provider's own %s API", async (format) => {
  const report = await check(stack.sim.url, MODELS[format], { key: PROVIDER_KEY, formats: [format] });
  expect(failures(report)).toEqual([]);
  expect(stack.sim.refusals().filter((refusal) => !/models/.test(refusal))).toHaveLength(0);
});

describe("on a server that is broken at one step", () => {
  const same = (text) => text;
  let breakage;
  let posts;
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const sent = (breakage.request ?? same)(await text(request));
    if (method === "POST") posts++;
    const answer = await stack.fetch(url, {
      method,
      body: sent || undefined,
      headers: { "content-type": headers["content-type"] },
    });
    response.writeHead((sent && breakage.status) || answer.status, {
      "content-type": answer.headers.get("content-type"),
    });
    response.end((breakage.reply ?? same)(await answer.text()));
  });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => server.close());

  const run = (broken, formats) => {
    [breakage, posts] = [broken, 0];
    return check(`http://127.0.0.1:${server.address().port}`, MODELS.messages, { formats });
  };
  const BREAKAGES = {
    "accepted formats": { reply: (text) => text.replace(/("accepted_request_formats":)\[.*?\]/g, "$1[]") },
    "plain text": { status: 503 },
    "result path": { reply: (text) => text.replace(/"(choices|output|content|candidates)":/g, '"result":') },
    "tool schema": { request: (text) => text && JSON.stringify({ ...JSON.parse(text), tools: undefined }) },
    "tool round": { request: (text) => text.replaceAll("1Z999", "") },
    stream: {
      reply: (text) => text.replace(/^data: .*(\[DONE\]|response\.completed|message_stop|"finishReason").*$/gm, ""),
    },
  };

  test.each(FORMATS.flatMap((format) => Object.keys(BREAKAGES).map((step) => [format, step])))(
    "%s stops at %s, with a fix",
    async (format, step) => {
      const report = await run(BREAKAGES[step], [format]);
      const { steps } = report.formats[0];
      const position = steps.findIndex((each) => each.step === step);
      expect(steps.map(({ status }) => status)).toEqual(
        steps.map((_, index) => (index < position ? "passed" : index === position ? "failed" : "skipped")),
      );
      expect(steps[position].fix).toMatch(/\w+ \w+/);
      expect(report.passed).toBe(false);
      if (step === "plain text") expect(posts).toBe(1);
    },
  );

  test("responses stops at the stored response, where its id is ignored", async () => {
    const request = (text) => text && JSON.stringify({ ...JSON.parse(text), previous_response_id: undefined });
    expect(failures(await run({ request }, ["responses"]))).toMatchObject([
      { step: "stored response", fix: expect.stringContaining("Send the whole history") },
    ]);
  });

  test("a format that the model does not list is skipped, unless it was asked for", async () => {
    const report = await run({ reply: (text) => text.replaceAll('"openai_responses",', "") });
    expect(report.formats.map(({ status }) => status)).toEqual(["passed", "skipped", "passed", "passed"]);
    expect(report.passed).toBe(true);
  });

  test("a key that the server quotes is not printed", async () => {
    const report = await run({ status: 401, reply: () => `Bad key ${ADMIN_KEY}` }, ["chat"]);
    expect(failures(report)).toMatchObject([
      { detail: "HTTP 401: Bad key [key]", fix: expect.stringContaining("--key") },
    ]);
  });
});

test("the command prints a table, takes its key from the environment, and fails on failure", {
  timeout: 120_000,
}, async () => {
  const args = ["check", "--url", stack.url, "--format", "chat", "--model"];
  const env = { DRAGOMAN_API_KEY: ADMIN_KEY };
  const good = await dragoman([...args, MODELS.gemini], "", env);
  expect(good).toMatchObject({ stdout: expect.stringMatching(/^chat: passed\n +accepted formats +passed/), status: 0 });
  const bad = await dragoman([...args, "gemini-4-noen", "--json"], "", env);
  expect(failures(JSON.parse(bad.stdout))).toMatchObject([
    { step: "accepted formats", fix: "Did you mean gemini-4-neon?" },
  ]);
  expect(bad.status).toBe(1);
});
