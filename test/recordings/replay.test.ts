import { expect, test } from "vitest";
import { replay } from "./replay/replay.ts";

test("recorded traffic crosses the gateway with nothing lost", { timeout: 300_000 }, async () => {
  const { checks } = await replay(process.env.RECORDINGS ?? "../shared/recordings");
  for (const { losses, passed } of Object.values(checks)) {
    expect(losses).toEqual([]);
    expect(passed).toBeGreaterThan(150);
  }
});
