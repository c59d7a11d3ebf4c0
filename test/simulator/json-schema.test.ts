import { expect, test } from "vitest";
import { sample } from "../../src/simulator/json-schema.ts";

test.each([
  [{ type: "number" }, 1],
  [{ type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 }, 0.5],
  [{ type: "number", minimum: 0.5, exclusiveMaximum: 1 }, 0.75],
  [{ type: "number", minimum: 0, exclusiveMinimum: 3 }, 4],
  [{ type: "number", maximum: -2 }, -2],
  [{ type: "integer", minimum: 1.5 }, 2],
  [{ type: "integer", exclusiveMinimum: 0, exclusiveMaximum: 2 }, 1],
  [{ type: "integer", minimum: 11, multipleOf: 5 }, 15],
])("the sample of %j is %d", (schema, expected) => {
  expect(sample(schema, 0)).toBe(expected);
});
