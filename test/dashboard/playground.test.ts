import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { transform } from "esbuild";
import { describe, expect, test } from "vitest";
import { align } from "../../dashboard/src/compare/align.ts";
import { linesOf, parse } from "../../dashboard/src/compare/lines.ts";
import { trace } from "../../dashboard/src/compare/trace.ts";
import { CLIENTS } from "../../dashboard/src/playground/formats/index.ts";
import { SNIPPETS } from "../../dashboard/src/playground/snippets.ts";
import { readStream } from "../../dashboard/src/playground/stream.ts";
import { FORMATS } from "../../src/conversation/format.ts";
import { ADMIN_KEY, MODELS, useGateway } from "../support/gateway.ts";

const stack = useGateway();
const run = promisify(execFile);
const TOOL = { name: "get_weather", parameters: { type: "object", properties: { city: { type: "string" } } } };
const AWKWARD = `It's "$HOME" \`id\` $(id) \\ true null\n'; é😀`;

async function send(format, setup, history) {
  const client = CLIENTS[format];
  const body = JSON.stringify(client.body(setup, history));
  const blocks = [];
  const reply = await readStream(
    await stack.post(`/${client.path(setup.model)}`, body),
    client.reader(blocks),
    () => {},
  );
  return { ...reply, body, blocks, calls: blocks.filter(({ kind }) => kind === "call") };
}

describe.each(FORMATS)("a %s client", (format) => {
  const client = CLIENTS[format];

  test.each(FORMATS)("ends a tool loop with a %s model, and its last request lines up", async (upstream) => {
    const setup = { model: MODELS[upstream], system: "Be brief, please.", tools: [TOOL], effort: "high" };
    const history = [client.question("What is the weather?")];
    let reply = await send(format, setup, history);
    expect(reply.blocks[0].kind).toBe("reasoning");
    expect(reply.ending).toBeUndefined();
    for (const text of ["Sunny all day", "Windy at night"]) {
      history.push(...reply.items, ...client.results(reply.calls.map((call) => ({ call, text }))));
      reply = await send(format, setup, history);
    }
    expect(reply.blocks.at(-1).text).toMatch(/Sunny all day.*Windy at night/s);
    expect(reply.ending).toBeUndefined();
    expect(Number(reply.cost)).toBeGreaterThan(0);
    expect(stack.sim.refusals()).toEqual([]);

    const sections = align({ format, value: parse(reply.body) }, { format: upstream, value: stack.sent });
    expect(sections.map(({ title }) => title).join()).toBe(
      "Settings,System,Tools,User,Assistant,Tool results,Assistant,Tool results",
    );
    const crossed = sections
      .flatMap(({ received, sent }) => trace(received, sent, [])[0])
      .filter(({ fate }) => fate === "crossed");
    const said = [setup.system, TOOL.name, "What is the weather?", "Sunny all day", "Windy at night"];
    expect(crossed.map(({ leaf }) => leaf)).toEqual(expect.arrayContaining(said));
  });

  test("does not take a stream that broke off for a finished one", async () => {
    stack.sim.inject({ type: "cut" });
    await expect(send(format, { model: MODELS.messages }, [client.question("Hi")])).rejects.toThrow();
  });

  test("says when a reply was cut off or filtered", async () => {
    const [cutOff, filtered] = {
      chat: ["length", "content_filter"],
      responses: ["max_output_tokens", "content_filter"],
      messages: ["max_tokens", "refusal"],
      gemini: ["MAX_TOKENS", "SAFETY"],
    }[format];
    const endingOf = async (setup) => (await send(format, setup, [client.question("Hi")])).ending;
    const long = "word ".repeat(200);
    const call = { type: "call", name: TOOL.name, input: { city: long } };
    stack.sim.script([long, { blocks: [call] }, { blocks: [{ type: "text", text: "No" }], nativeFinish: "SAFETY" }]);
    const limited = { model: MODELS.messages, tools: [TOOL], maxTokens: 20 };
    expect([await endingOf(limited), await endingOf(limited)]).toEqual([cutOff, cutOff]);
    expect(await endingOf({ model: MODELS.gemini })).toBe(filtered);
  });

  test("is copied as TypeScript that sends the same prompt through the vendor's SDK", async () => {
    const setup = { model: MODELS.chat, system: "Be brief." };
    const code = SNIPPETS.typescript({
      format,
      base: stack.url,
      model: setup.model,
      body: client.body(setup, [client.question(AWKWARD)]),
    });
    const script = (await transform(code, { loader: "ts" })).code;
    await run(process.execPath, ["--input-type=module", "-e", script], { env: { DRAGOMAN_API_KEY: ADMIN_KEY } });
    expect(stack.sent.messages.map(({ content }) => content)).toEqual([setup.system, AWKWARD]);
  });
});

const sample = {
  format: "chat",
  base: "http://127.0.0.1:4141",
  model: "m",
  body: { text: AWKWARD, on: true, off: null },
} as const;

test.skipIf(process.platform === "win32")("a shell hands curl the body unchanged", async () => {
  const { stdout } = await run("/bin/sh", ["-c", `curl() { printf %s "$8"; }\n${SNIPPETS.curl(sample)}`], { env: {} });
  expect(JSON.parse(stdout)).toEqual(sample.body);
});

test("Python gets its own words for true and null, except inside text", () => {
  expect(SNIPPETS.python(sample)).toContain(`    text=${JSON.stringify(AWKWARD)},\n    on=True,\n    off=None,\n`);
});

test("a wrapper around one thing takes no lines of its own", () => {
  const lines = linesOf({ a: [{ b: 1 }], c: [{ d: [], e: 2 }] }).map(({ lead, leaf = "", tail }) =>
    (lead + leaf + tail).trim(),
  );
  expect(lines).toEqual(["{", "a: [{ b: 1 }],", "c: [{", "d: [],", "e: 2", "}]", "}"]);
});

test("a carrier is linked to the signature that it holds", async () => {
  const setup = { model: MODELS.messages, effort: "high" };
  const history = [CLIENTS.chat.question("Hi")];
  const { items } = await send("chat", setup, history);
  const { body } = await send("chat", setup, [...history, ...items, ...history]);
  const { received, sent } = align(
    { format: "chat", value: parse(body) },
    { format: "messages", value: stack.sent },
  ).find(({ title }) => title === "Assistant");
  const signatures = trace(received, sent, []).map((lines) => lines.find(({ path }) => path.at(-1) === "signature"));
  expect(signatures).toMatchObject([{ fate: "crossed" }, { fate: "crossed" }]);
});

test("a value on one side only is marked, and an adjustment is written beside its field", () => {
  const body = (format, value) => ({ format, value });
  const [{ received, sent }] = align(
    body("chat", { stream: true, seed: 7, max_completion_tokens: 9 }),
    body("messages", { max_tokens: 9, store: true }),
  );
  const [left, right] = trace(received, sent, [{ kind: "hint", field: "seed", change: "left out" }]);
  expect(left).toMatchObject([{ fate: "alone" }, { fate: "alone", note: "left out" }, { fate: "crossed" }]);
  expect(right).toMatchObject([{ fate: "crossed" }, { fate: "alone" }]);
});
