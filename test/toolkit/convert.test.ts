import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { convert, FORMATS, validate } from "../../src/index.ts";
import { FIELDS } from "../../src/toolkit/convert/fields.ts";
import { HISTORY_FIELDS } from "../../src/toolkit/convert/source.ts";
import { assistant, calling, changes, converted, result, user } from "./support.ts";

const model = "gpt-5.6-terra";
const system = { role: "system", content: "You are a helpful assistant." };
const question = "Explain why the sky is blue in two sentences.";
const OTHERS = FORMATS.filter((format) => format !== "chat");

describe("a request", () => {
  test("the sky question takes its usual form in Responses, and comes back", () => {
    const chat = { model, messages: [system, user(question)], max_tokens: 1000 };
    const responses = { model, instructions: system.content, input: question, max_output_tokens: 1000 };
    expect(converted(chat, { to: "responses" })).toEqual(responses);
    expect(converted(responses, { to: "chat" })).toEqual(chat);
    expect(changes(chat, { to: "responses" })).toEqual([
      "store: not set, and Responses stores by default: add store: false to keep nothing",
      "messages: now input",
      "max_tokens: now max_output_tokens",
      "the system message: now instructions",
    ]);
  });

  test("the customer look-up becomes typed items, and comes back", () => {
    const chat = { model, messages: [user("Look up ana@example.com"), calling("call_xyz789"), result("call_xyz789")] };
    const input = [
      user("Look up ana@example.com"),
      {
        type: "function_call",
        call_id: "call_xyz789",
        name: "lookup_customer",
        arguments: '{"email":"ana@example.com"}',
      },
      { type: "function_call_output", call_id: "call_xyz789", output: '{"status": "active"}' },
    ];
    expect(converted(chat, { to: "responses" })).toEqual({ model, input });
    expect(converted({ model, input }, { to: "chat" })).toEqual(chat);
  });

  test("each parameter that does not carry over is left out and named", () => {
    const lost = {
      n: 2,
      logprobs: true,
      logit_bias: { 1: 1 },
      frequency_penalty: 1,
      presence_penalty: 1,
      seed: 7,
      top_k: 5,
      stop: ["END"],
      stream_options: { include_usage: true },
    };
    const chat = { model, messages: [user("Hi")], stream: true, store: false, user: "u1", ...lost };
    expect(converted(chat, { to: "responses" })).toEqual({
      model,
      input: "Hi",
      stream: true,
      store: false,
      safety_identifier: "u1",
    });
    expect(changes(chat, { to: "responses" }).sort()).toEqual(
      [
        ...Object.keys(lost).map((name) => `${name}: left out`),
        "messages: now input",
        "user: now safety_identifier",
      ].sort(),
    );
  });

  test("a named model gets its own spelling and limits", () => {
    const request = { model: "x", input: "Hi", max_output_tokens: 50, temperature: 0.2 };
    expect(converted(request, { to: "chat", model })).toEqual({
      model,
      messages: [user("Hi")],
      max_completion_tokens: 50,
    });
    expect(changes({ model, input: "Hi" }, { to: "messages", model: "claude-haiku-4-5" })).toContain(
      "max_tokens: set to 64000, as Messages requires a limit",
    );
    const own = { model, messages: [user("Hi")], max_tokens: 5, metadata: { a: "b" }, stream: true };
    expect(converted(own, { to: "chat", model })).toEqual({ ...own, max_tokens: undefined, max_completion_tokens: 5 });
  });

  test.each([
    [{ model, previous_response_id: "resp_abc123", input: "And order #4472?" }, /stored elsewhere/],
    [{ model, messages: [user("Hi"), calling("a")] }, /No tool output found.* a\..*--as history/],
    [{ model, messages: [user("Hi"), result("a")] }, /No tool call found/],
    [{ model, messages: [user("Hi"), calling("a")], system: "x" }, /both messages and chat/],
    [user("Hi"), /one message, not a history/],
    [{ prompt: "Hi" }, /no history/],
  ])("%j is refused with its cause", (given, cause) => {
    expect(() => convert(given, { to: "gemini" })).toThrow(cause);
  });

  test("a result that the target would refuse is not returned", () => {
    const image = { type: "image_url", image_url: { url: "data:image/bmp;base64,Qk0=" } };
    expect(() => convert([user([image])], { to: "messages" })).toThrow(
      /The messages API would refuse this: messages.0/,
    );
  });

  test("numbers too long for a double survive", () => {
    const text = `[{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"f","input":{"id":12345678901234567890}}]}]`;
    for (const to of FORMATS) expect(convert(text, { to }).json).toContain("12345678901234567890");
  });
});

describe.each(OTHERS)("a stored history in %s", (to) => {
  test.each([
    ["ends with the assistant", [user("Hi"), assistant("Hello. ")]],
    ["opens with the assistant", [assistant("Hello."), user("Hi")]],
    ["ends with an unanswered call", [user("Hi"), calling("a", "b")]],
    ["has one of its two results", [user("Hi"), calling("a", "b"), result("a")]],
    ["has a whole tool round", [user("Hi"), calling("a"), result("a"), assistant("Active.")]],
    ["is empty", []],
  ])("that %s stays a list, with nothing added", (name, history) => {
    const there = converted(history, { to });
    expect(there).toBeInstanceOf(Array);
    expect(converted(there, { from: to, to: "chat" })).toEqual(history);
    if (to !== "gemini" || !name.includes("two")) expect(validate(there, { from: to })).toBeUndefined();
  });

  test("gets no model, limit or cache mark when it is fitted to a model", () => {
    const fitted = { responses: model, messages: "claude-opus-5-6", gemini: "gemini-4-neon" }[to];
    const history = { messages: [system, user("Hi"), assistant("Hello.")] };
    const there = converted(history, { to, model: fitted });
    expect(JSON.stringify(there)).not.toMatch(/"model":|max_|cache|store/);
    expect(converted(there, { to: "chat" })).toEqual(history);
  });

  test("keeps the members that it is told to, and names the others", () => {
    const history = { id: 7, topic: "a", messages: [{ ...user("Hi"), sent_at: "noon" }] };
    expect(converted(history, { to, keep: ["id"] }).id).toBe(7);
    expect(changes(history, { to, keep: ["id"] }).filter((change) => change.endsWith("left out"))).toEqual([
      "topic: left out",
      "messages.sent_at: left out",
    ]);
  });
});

test.each(FORMATS)("a kept member of a %s record keeps its spelling, and is not judged", (from) => {
  const keep = ["created_at", "system"];
  const record = { ...converted({ messages: [user("Hi")] }, { to: from }), created_at: 1, system: "crm" };
  expect(validate(record, { from, keep })).toBeUndefined();
  for (const to of FORMATS) {
    expect(converted(record, { to, keep })).toMatchObject({ created_at: 1, system: "crm" });
    expect(changes(record, { to, keep }).join()).not.toContain("left out");
  }
});

test("a kept name never replaces part of the result", () => {
  const request = { model, messages: [user("Hi")] };
  const options = { to: "responses", keep: ["model", "input"] };
  expect(converted(request, options)).toEqual({ model, input: "Hi" });
  expect(converted([user("Hi")], options)).toEqual([user("Hi")]);
  expect(() => convert({ ...request, input: "mine" }, options)).toThrow(/input: would replace/);
  expect(() => convert(request, { ...options, model: "gpt-5.2" })).toThrow(/model: would replace/);
});

test("messages with both parts and content need their format named", () => {
  const history = [
    { ...user("my question"), parts: [] },
    { ...user("second"), parts: [{ type: "text", text: "x" }] },
  ];
  expect(() => convert(history, { to: "chat" })).toThrow("both gemini and chat");
  expect(() => convert([user("Hi"), { parts: [{ text: "x" }] }], { to: "chat" })).toThrow("both gemini and chat");
  expect(changes(history, { from: "gemini", to: "chat" })).toContain("contents.content: left out");
  expect(changes(history, { from: "chat", to: "messages" })).toEqual(["messages.parts: left out"]);
});

describe("inside a history", () => {
  const text = { type: "text", text: "Hi" };
  const citations = [{ type: "char_location", cited_text: "Hi" }];
  const use = { type: "tool_use", id: "a", name: "f", input: { content: [{ own: 1 }] } };
  const call = { type: "function_call", call_id: "a", name: "f", arguments: "{}" };
  const cited = { type: "output_text", text: "Hi", annotations: [{ type: "url_citation" }] };

  test.each([
    ["chat", [{ ...user("Hi"), id: "m1", status: "sent", images: ["AA=="] }], ["id", "status", "images"]],
    ["chat", [user([{ ...text, lang: "en" }]), calling("a"), { ...result("a"), name: "f" }], ["content.lang"]],
    ["messages", [user("Hi"), { ...assistant([{ ...text, citations }]), id: "m1" }], ["content.citations", "id"]],
    [
      "messages",
      [
        user("Hi"),
        assistant([use]),
        user([{ type: "tool_result", tool_use_id: "a", content: [{ ...text, citations }] }]),
      ],
      ["content.citations"],
    ],
    ["responses", [user("Hi"), { ...assistant([cited]), phase: "commentary" }], ["content.annotations", "phase"]],
    ["responses", [user("Hi"), { ...call, id: "fc_1", status: "completed" }], ["id", "status"]],
    [
      "responses",
      [{ type: "additional_tools", role: "developer", tools: [{ type: "function", name: "f" }] }, user("Hi")],
      [],
    ],
    ["gemini", [{ parts: { text: "Hi", partMetadata: { a: 1 } }, id: "m1" }], ["parts.partMetadata", "id"]],
  ])("what %s holds and no other format does is reported: %#", (from, history, lost) => {
    for (const to of FORMATS.filter((format) => format !== from)) {
      const leftOut = changes(history, { from, to }).filter((change) => change.endsWith("left out"));
      expect(leftOut).toEqual(lost.map((path) => `${HISTORY_FIELDS[from]}.${path}: left out`));
    }
  });
});

test("a list keeps its system message inside where the format can", () => {
  expect(converted([system, user("Hi")], { to: "responses" })).toEqual([system, user("Hi")]);
  expect(converted([system, user("Hi")], { to: "messages" })).toEqual({
    system: system.content,
    messages: [user("Hi")],
  });
});

test("what the gateway would reshape in silence is reported", () => {
  const image = { type: "image", source: { type: "url", url: "https://example.com/a.png" } };
  const id = "a".repeat(50);
  const history = [
    user("Hi"),
    assistant([{ type: "tool_use", id, name: "f", input: {} }]),
    user([{ type: "tool_result", tool_use_id: id, is_error: true, content: [{ type: "text", text: "No" }, image] }]),
  ];
  expect(changes(history, { to: "chat" })).toEqual([
    "a call's id or name: replaced by one that the API takes",
    "media in a tool result: now in a user message after it",
    'a failed tool result: now text that starts with "Error"',
  ]);
  expect(changes([user("Hi"), assistant("Hello."), system, user("Hi")], { to: "gemini" })).toContain(
    "a later system message: now user text in <system> tags",
  );
});

test("validation applies a model's rules only when it is named", () => {
  const request = { model, messages: [user("Hi")], max_tokens: 10 };
  expect(validate(request)).toBeUndefined();
  expect(validate(request, { model })).toMatch(/gpt-5.6-terra would refuse this: .*max_tokens/);
  expect(validate([user("Hi"), result("a")])).toMatch(/must be a response to/);
  expect(validate("{")).toMatch(/not valid JSON/);
});

test("a refusal names no model where none was named", () => {
  const request = { model, messages: [user("Hi")], max_tokens: 9_000_000 };
  expect(validate(request, { from: "messages" })).toMatch(/output tokens for a model of this API$/);
});

describe("the table of fields", () => {
  const everything = {
    model: "m",
    messages: [system, user("Hi")],
    max_tokens: 5000,
    tools: [{ type: "function", function: { name: "f" } }],
    tool_choice: "auto",
    parallel_tool_calls: false,
    response_format: { type: "json_schema", json_schema: { name: "r", schema: { type: "object", properties: {} } } },
    reasoning_effort: "none",
    verbosity: "low",
    temperature: 0.5,
    top_p: 0.5,
    top_k: 5,
    stop: ["END"],
    seed: 1,
    frequency_penalty: 1,
    presence_penalty: 1,
    user: "u",
    service_tier: "flex",
    prompt_cache_key: "k",
    store: true,
    stream: true,
  };

  test.each(OTHERS)("says where the codecs put each one in %s", (to) => {
    const body = converted(everything, { from: "chat", to });
    const leftOut = changes(everything, { from: "chat", to }).filter((change) => change.includes("left out"));
    for (const row of FIELDS) {
      const [path] = row[to];
      if (path)
        expect(
          path.split(".").reduce((inner, name) => inner?.[name], body),
          path,
        ).toBeDefined();
      else expect(leftOut.join("\n")).toContain(`${row.chat[0]}: `);
    }
  });

  test("is the one in the manual", () => {
    const cell = ([path]) => (path ? `\`${path}\`` : "–");
    const rows = FIELDS.map((row) => `| ${FORMATS.map((format) => cell(row[format])).join(" | ")} |`);
    expect(readFileSync("docs/migrating.md", "utf8")).toContain(`|---|---|---|---|\n${rows.join("\n")}\n\n`);
  });
});

test("the manual's table of support is what converts", () => {
  const part = (block) => ({ messages: [user([block])] });
  const features = {
    "Image, inline": part({ type: "image_url", image_url: { url: "data:image/png;base64,iVBORw0KGgo=" } }),
    "Image, by link": part({ type: "image_url", image_url: { url: "https://example.com/a.png" } }),
    "PDF, inline": part({
      type: "file",
      file: { filename: "a.pdf", file_data: "data:application/pdf;base64,JVBERg==" },
    }),
    "PDF, by link": { input: [user([{ type: "input_file", file_url: "https://example.com/a.pdf" }])] },
    "OpenAI file id": part({ type: "file", file: { file_id: "file-1" } }),
    "OpenAI's file search": { input: [user("Hi")], tools: [{ type: "file_search", vector_store_ids: ["vs_1"] }] },
    "Claude's web search": { messages: [user("Hi")], tools: [{ type: "web_search_20250305", name: "web_search" }] },
  };
  const converts = (given, to) => {
    try {
      return convert(given, { to }) && "yes";
    } catch {
      return "no";
    }
  };
  const rows = Object.entries(features).map(
    ([name, given]) => `| ${name} | ${FORMATS.map((to) => converts(given, to)).join(" | ")} |`,
  );
  expect(readFileSync("docs/migrating.md", "utf8")).toContain(`|---|\n${rows.join("\n")}\n\n`);
});
