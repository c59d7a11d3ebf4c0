import { expect, test } from "vitest";
import { METRICS } from "../../dashboard/src/overview/metrics.ts";
import { scaleOf } from "../../dashboard/src/overview/scale.ts";

test.each([
  ["spend", 0.055, "$0.06|$0.045|$0.03|$0.015|$0"],
  ["spend", 0.011, "$0.012|$0.009|$0.006|$0.003|$0"],
  ["spend", 3900, "$4,000|$3,000|$2,000|$1,000|$0"],
  ["spend", 0, "$1|$0.75|$0.50|$0.25|$0"],
  ["requests", 1, "4|3|2|1|0"],
  ["errors", 9, "12|9|6|3|0"],
  ["latency", 5, "8 ms|6 ms|4 ms|2 ms|0 ms"],
  ["cache", 0.005, "0.8%|0.6%|0.4%|0.2%|0%"],
  ["cache", 1, "100%|75%|50%|25%|0%"],
  ["cache", 0, "100%|75%|50%|25%|0%"],
])("the axis of %s up to %d has exact labels", (name, highest, labels) => {
  expect(scaleOf(highest, METRICS[name].axis).marks.join("|")).toBe(labels);
});
