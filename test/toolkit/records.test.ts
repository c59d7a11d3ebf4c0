import { expect, test } from "vitest";
import { RecordReader } from "../../src/toolkit/records.ts";

/** Each value or fault with its line, which must be the same however the bytes are cut. */
function read(input) {
  const bytes = Buffer.from(input);
  const [whole, ...others] = [bytes.length, 1, 7].map((size) => {
    const found = [];
    const reader = new RecordReader({
      record: (value, line) => found.push([line, value]),
      fault: (_problem, line) => found.push([line, "fault"]),
    });
    for (let start = 0; start < bytes.length; start += size) reader.push(bytes.subarray(start, start + size));
    reader.end();
    return found;
  });
  for (const other of others) expect(other).toEqual(whole);
  return whole;
}

test.each([
  [
    "line separators inside text",
    '["東\u2028京"]\n[2]',
    [
      [1, ["東\u2028京"]],
      [2, [2]],
    ],
  ],
  [
    "documents in a row",
    '{\n "a": "}"\n}\n\n[\n1\n]\n',
    [
      [1, { a: "}" }],
      [5, [1]],
    ],
  ],
  ["a list with no indentation", '[\n{"a":1},\n{"a":2}\n]', [[1, [{ a: 1 }, { a: 2 }]]]],
  [
    "a first line cut inside text",
    '{"a":"b\n[2]\n[3]',
    [
      [1, "fault"],
      [2, [2]],
      [3, [3]],
    ],
  ],
  [
    "a first line cut after a comma",
    '{"a":[1,\n[2]\n[3]',
    [
      [1, "fault"],
      [2, [2]],
      [3, [3]],
    ],
  ],
  [
    "a title above the values",
    "Export\n[2]",
    [
      [1, "fault"],
      [2, [2]],
    ],
  ],
  ["a fault inside a document", '{\n "a": 1,\n "b" 2\n}', [[3, "fault"]]],
  [
    "a line in another encoding",
    Buffer.from('[1]\n["é"]\n[3]', "latin1"),
    [
      [1, [1]],
      [2, "fault"],
      [3, [3]],
    ],
  ],
  [
    "a first line in another encoding",
    Buffer.from('["é"]\n[2]', "latin1"),
    [
      [1, "fault"],
      [2, [2]],
    ],
  ],
  [
    "a first line cut inside a character",
    Buffer.from('["\xc3\n[2]', "latin1"),
    [
      [1, "fault"],
      [2, [2]],
    ],
  ],
  [
    "a document in another encoding",
    Buffer.from('["é",\n[2],\n"é"]\n[\n5]', "latin1"),
    [
      [1, "fault"],
      [4, [5]],
    ],
  ],
])("reads %s", (_name, input, expected) => expect(read(input)).toEqual(expected));

test("says what to do about UTF-16", () => {
  expect(() => read(Buffer.from("\uFEFF[1]\n", "utf16le"))).toThrow("Save the file as UTF-8");
});
