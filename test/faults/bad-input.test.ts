import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { FORMATS } from "../../src/conversation/format.ts";
import { LENIENT, requestOf, usePairs } from "../support/pairs.ts";
import { pathOf } from "../support/stub.ts";

const stack = usePairs();

const ENVELOPES = {
  chat: (message) => ({ error: { message, type: expect.any(String), code: expect.any(String) } }),
  messages: (message) => ({ type: "error", error: { message, type: expect.any(String) } }),
  gemini: (message, code) => ({ error: { message, code, status: expect.any(String) } }),
};

const WRONG = {
  chat: [
    [{ model: undefined }, "model: is required"],
    [{ messages: undefined }, "messages: is required"],
    [{ messages: [] }, "messages: must not be empty"],
    [{ messages: [{ role: "robot", content: "" }] }, "messages[0].role: expected"],
    [{ messages: [{ role: "user", content: [{ type: "text" }] }] }, "messages[0].content[0].text: is required"],
    [{ tools: [{ type: { toString: 1 } }] }, "tools[0].type: expected a string"],
    [{ temperature: "hot" }, "temperature: expected number"],
  ],
  responses: [
    [{ model: 7 }, "model: expected"],
    [{ input: 7 }, "input: expected"],
    [{ input: [{ type: "function_call", name: "f", arguments: "{}" }] }, "input[0].call_id: is required"],
    [{ tools: [{ type: "function" }] }, "tools[0].name: is required"],
    [{ stream: "yes" }, "stream: expected boolean"],
  ],
  messages: [
    [{ max_tokens: undefined }, "max_tokens: is required"],
    [{ messages: "Hello" }, "messages: expected a list"],
    [{ messages: [{ role: "user", content: ["Hello"] }] }, "messages[0].content[0]: expected an object"],
    [{ tools: [{ name: "f" }] }, "tools[0].input_schema: is required"],
    [{ stop_sequences: [7] }, "stop_sequences[0]: expected a string"],
  ],
  gemini: [
    [{ contents: undefined }, "contents: is required"],
    [{ contents: [{ role: "robot", parts: [] }] }, "contents[0].role: expected"],
    [{ contents: [{ parts: [{ text: 7 }] }] }, "contents[0].parts[0].text: expected string"],
    [{ generationConfig: { temperature: "hot" } }, "generationConfig.temperature: expected number"],
  ],
};

/** A zstd frame of the given blocks, since Node 20 cannot write one. Kind 0 is raw bytes, and 1 one byte repeated. */
function zstd(blocks: { kind: number; size: number; bytes: Buffer }[]): Buffer {
  const written = blocks.flatMap(({ kind, size, bytes }, index) => {
    const header = Buffer.alloc(3);
    header.writeUIntLE(size * 8 + kind * 2 + Number(index === blocks.length - 1), 0, 3);
    return [header, bytes];
  });
  return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38]), ...written]);
}

const brotli = (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
const ENCODERS = { gzip: gzipSync, br: brotli, zstd: (bytes) => zstd([{ kind: 0, size: bytes.length, bytes }]) };
const HUGE = Buffer.alloc(64 * 1024 * 1024 + 1, " ");
const BOMBS = {
  identity: HUGE,
  gzip: gzipSync(HUGE, { level: 1 }),
  br: brotli(HUGE),
  zstd: zstd(Array(513).fill({ kind: 1, size: 128 * 1024, bytes: Buffer.from(" ") })),
};

describe.each(FORMATS)("on %s", (format) => {
  const model = LENIENT[format === "chat" ? "messages" : "chat"];
  const path = pathOf(format, model);
  async function expectRefusal(pending, status: number, words: string) {
    const response = await pending;
    const envelope = (ENVELOPES[format] ?? ENVELOPES.chat)(expect.stringContaining(words), status);
    expect([response.status, await response.json()]).toMatchObject([status, envelope]);
    expect(stack.sim.requests).toEqual([]);
  }

  test.each(WRONG[format])("%j gets a 400 that says %s", (members, words) =>
    expectRefusal(stack.post(path, requestOf(format, model, members)), 400, words),
  );

  test.each([
    ["an empty body", "", "not valid JSON"],
    ["a cut body", '{"model":', "not valid JSON"],
    ["bytes that are not UTF-8", Buffer.from('{"a":"\xff"}', "latin1"), "not valid JSON"],
    ["a list", "[]", "must be a JSON object"],
    ["null", "null", "must be a JSON object"],
    ["endless nesting", `{"a":${"[".repeat(1_000_000)}`, "128 levels"],
  ])("%s gets a 400", (_name, body, words) => expectRefusal(stack.post(path, body), 400, words));

  test.each(Object.keys(ENCODERS))("a %s body is read, and a damaged one refused", async (encoding) => {
    const headers = { "content-encoding": encoding };
    const body = ENCODERS[encoding](Buffer.from(JSON.stringify(requestOf(format, LENIENT[format]))));
    await expectRefusal(stack.post(path, body.subarray(0, -9), headers), 400, "not valid");
    expect((await stack.post(pathOf(format, LENIENT[format]), body, headers)).status).toBe(200);
    expect(stack.sim.requests[0].headers["content-encoding"]).toBeUndefined();
  });

  // All routes read their bodies in one way, so each takes one of the encodings.
  const [encoding, bomb] = Object.entries(BOMBS)[FORMATS.indexOf(format)];
  test(`over 64 MB as ${encoding} gets a 413`, () =>
    expectRefusal(stack.post(path, bomb, { "content-encoding": encoding }), 413, "64 MB"));

  test.each(["", "Bearer wrong"])("the authorization %j gets a 401", (authorization) =>
    expectRefusal(stack.post(path, requestOf(format, model), { authorization }), 401, "key"),
  );
});
