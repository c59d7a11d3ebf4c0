import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeRequest } from "../../src/conversation/encode-request.ts";
import { parseJson, parseObject, stringifyJson } from "../../src/conversation/json.ts";
import { JsonDocument } from "../../src/conversation/json-document.ts";

const RUNS = { seed: 2027, numRuns: 300 };
const text = fc.string({ unit: fc.constantFrom(...'a"\\,:{}[] é🌦1e'), maxLength: 6 });
const value = fc.oneof(text, fc.integer(), fc.array(text), fc.dictionary(text, text));
const name = fc.oneof(fc.constantFrom("model", "é", "__proto__", "toString"), text);
const members = (values) => fc.uniqueArray(fc.tuple(name, values), { selector: ([key]) => key, maxLength: 5 });

test("a patched document has the changes, and the original bytes of every other member", () => {
  const changed = members(fc.option(value, { nil: undefined }));
  const around = fc.constantFrom("", " \n", "\ufeff");
  const property = fc.property(members(value), changed, around, (given, changes, start) => {
    const written = given.map(([key, member]) => `${JSON.stringify(key)} :\t${JSON.stringify(member, null, 1)}`);
    const document = new JsonDocument(Buffer.from(`${start}{ ${written.join(" , ")} }\n`));
    const patched = Buffer.concat(document.patched(Object.fromEntries(changes))).toString();
    const expected = JSON.stringify(Object.fromEntries([...given, ...changes]));
    expect(JSON.parse(patched)).toEqual(JSON.parse(expected));
    for (const [index, [key]] of given.entries()) {
      if (!changes.some(([other]) => other === key)) expect(patched).toContain(written[index]);
    }
  });
  fc.assert(property, RUNS);
});

test("a number that a double cannot hold is written as it was read", () => {
  const long = fc.bigInt({ min: 10n ** 17n, max: 10n ** 40n }).map(String);
  const literal = fc.oneof(
    long,
    long.map((digits) => `-0.${digits}`),
    fc.constantFrom("1e400", "1e-400"),
  );
  const property = fc.property(literal, text, (number, beside) => {
    const json = `{"a":[${JSON.stringify(beside)},${number}],"b":"${number}"}`;
    expect(stringifyJson(parseJson(json))).toBe(json);
    expect(stringifyJson(parseJson(number))).toBe(number);
    expect(stringifyJson(new JsonDocument(Buffer.from(json)).value)).toBe(json);
  });
  fc.assert(property, RUNS);
});

test("a long number does not make bad JSON good", () => {
  expect(parseObject('{"a":12345678901234567890,12345678901234567890:1}')).toBeUndefined();
});

test("a long history is encoded as the same bytes as a short one would be", () => {
  const turn = fc.oneof(value, fc.constantFrom(undefined, "\ud800", parseJson("[12345678901234567890]")));
  const member = fc.oneof(turn, fc.array(turn, { minLength: 15, maxLength: 20 }));
  const property = fc.property(members(member), (given) => {
    const body = Object.fromEntries(given);
    expect(String(encodeRequest(body))).toBe(stringifyJson(body));
  });
  fc.assert(property, RUNS);
});

test("long texts are copied as the client wrote them, and never taken for one another", () => {
  const long = fc.tuple(text, fc.constantFrom(600, 601, 3000)).map(([start, size]) => start.padEnd(size, "x"));
  const item = fc.oneof(
    long.map((content) => JSON.stringify({ content })),
    long.map((content) => JSON.stringify([{ content }]).replace("x", "\\u0078")),
    fc.tuple(long, long).map(([a, b]) => `{"a":${JSON.stringify(a)},"a":${JSON.stringify(b)}}`),
    fc.tuple(long, long).map(([a, b]) => JSON.stringify({ [a]: b })),
    value.map((each) => JSON.stringify(each)),
  );
  const property = fc.property(fc.array(item, { maxLength: 20, size: "max" }), long, (items, other) => {
    const { value: given, longTexts } = new JsonDocument(Buffer.from(`{"messages":[${items}]}`));
    const body = { other, turns: given.messages.map((turn) => ({ none: undefined, parts: [undefined, turn, {}] })) };
    expect(JSON.stringify(JSON.parse(String(encodeRequest(body, longTexts))))).toBe(JSON.stringify(body));
  });
  fc.assert(property, RUNS);

  const written = `"\\u00e9${"x".repeat(5000)}"`;
  const { value: given, longTexts } = new JsonDocument(Buffer.from(`{"messages":[1,{"text":${written}}]}`));
  expect(String(encodeRequest({ text: given.messages[1].text }, longTexts))).toBe(`{"text":${written}}`);
});

test.each(["", '"', "\\", "\n", "\x7f", "é", "\ud800"])(
  "a huge text that ends in %j is encoded like any other",
  (end) => {
    const data = "A".repeat(2 ** 20) + end;
    const { longTexts } = new JsonDocument(Buffer.from(JSON.stringify({ data })));
    const body = { data, turns: [{ parts: [1, `data:${data}`, data] }], last: "a" };
    expect(Buffer.from(encodeRequest(body, longTexts)).equals(Buffer.from(JSON.stringify(body)))).toBe(true);
  },
);

test("a number that would be rounded is found behind long ones that would not", () => {
  const json = '{"a":[9007199254740991,0.30000000000000004,"x,1234567890123456",9007199254740993]}';
  expect(stringifyJson(parseJson(json))).toBe(json);
});

test("a body with long lists is read as JSON.parse reads it, and refused where that refuses it", () => {
  const long = fc.tuple(text, fc.nat(4000)).map(([start, length]) => start + "x".repeat(length));
  const list = fc.array(fc.oneof(long, value), { maxLength: 8 });
  const slip = fc.option(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom("", ...',[]{}" 1\ufeff')));
  const property = fc.property(members(fc.oneof(list, value)), slip, (given, typed) => {
    let json = JSON.stringify(Object.fromEntries(given));
    if (typed) {
      const marks = [...json.matchAll(/[,[\]}]/g)];
      const at = marks[typed[0] % marks.length].index;
      json = json.slice(0, at) + typed[2] + json.slice(at + typed[1]);
    }
    const read = () => new JsonDocument(Buffer.from(json)).value;
    try {
      JSON.parse(json);
    } catch (error) {
      return void expect(read).toThrow(`The body is not valid JSON: ${error.message}.`);
    }
    expect(JSON.stringify(read())).toBe(JSON.stringify(JSON.parse(json)));
  });
  fc.assert(property, { ...RUNS, numRuns: 2000 });
});

test("a string's end is found wherever its quotes and backslashes fall in a large body", () => {
  for (let padding = 65_520; padding < 65_545; padding++) {
    const body = { a: `${"x".repeat(padding)}\\"\\`, b: ['"}', "y".repeat(140_000)], c: 1 };
    const patched = new JsonDocument(Buffer.from(JSON.stringify(body))).patched({ a: 0, c: 2 });
    expect(JSON.parse(Buffer.concat(patched).toString())).toEqual({ ...body, a: 0, c: 2 });
  }
});

test("a long list keeps its long numbers, and does not hide a repeated name or a stray comma", () => {
  const list = `["${"é".repeat(5000)}",12345678901234567890]`;
  const read = (json) => stringifyJson(new JsonDocument(Buffer.from(json)).value);
  expect(read(`{"a":${list}}`)).toBe(`{"a":${list}}`);
  expect(() => read(`{"a":${list},"\\u0061":1}`)).toThrow("appears twice");
  expect(() => read(`{"a":["${"x".repeat(5000)}",]}`)).toThrow("not valid JSON");
});
