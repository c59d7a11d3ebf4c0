import { beforeAll, expect, it } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { createLog } from "../../src/telemetry/log.ts";
import { call, FORMATS } from "../service/calls.ts";
import { ADMIN_KEY, MODELS, PROVIDER_KEY, providersAt } from "../support/gateway.ts";
import { builtCli, spawnGateway } from "../support/process.ts";

const PROMPT = "a private matter";

beforeAll(() => void builtCli());

it("writes JSON lines with no key, prompt, reply or provider address, at the most talkative level", async () => {
  const sim = await startSimulator();
  const gateway = await spawnGateway({
    admin_key: ADMIN_KEY,
    providers: providersAt(sim.url),
    log: { level: "trace" },
  });
  const message = `Cannot take "${PROMPT}" with ${PROVIDER_KEY} at ${sim.url}`;
  const faults = [400, 401, 500].map((status) => ({ type: "status", status, message }));
  faults.push({ type: "error", message }, { type: "garbage" }, { type: "pace" });
  const ids = [];
  for (const format of FORMATS) {
    for (const fault of faults) {
      sim.inject(fault);
      ids.push(
        (await call(gateway.url, format, { model: MODELS[format], key: ADMIN_KEY, text: PROMPT, stream: true })).id,
      );
    }
  }
  for (const path of ["/v1beta/models/x:generateContent", "/nowhere", "/%zz"]) {
    for (const key of [ADMIN_KEY, "a-wrong-key"]) {
      const response = await fetch(`${gateway.url}${path}?key=${key}`, { method: "POST", body: `{${PROMPT}` });
      expect(await response.text()).not.toContain(key);
      ids.push(response.headers.get("x-request-id"));
    }
  }
  await sim.close();
  ids.push((await call(gateway.url, "chat", { model: MODELS.messages, key: ADMIN_KEY, text: PROMPT })).id);
  await gateway.stop();

  const { stdout, stderr } = gateway.output;
  const lines = stderr
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(lines.flatMap((line) => line.request_id ?? []))).toEqual(new Set(ids));
  expect(lines).toContainEqual(expect.objectContaining({ level: "debug", key_id: "admin", status: 200 }));
  for (const secret of [PROMPT, ADMIN_KEY, PROVIDER_KEY, "a-wrong-key", new URL(sim.url).host]) {
    expect(stdout + stderr).not.toContain(secret);
  }
});

it("leaves out what a library attached to its error, and what a parser quoted", () => {
  let line = "";
  const cause = new SyntaxError(`Unexpected token in "${PROMPT}\n    at ${PROMPT}"`);
  const err = Object.assign(new Error("It broke.", { cause }), { code: "23505", detail: PROMPT });
  createLog("info", { write: (text) => (line = text) }).error({ err }, "Failed.");
  expect(JSON.parse(line).err).toMatchObject({ message: "It broke.", code: "23505", cause: { type: "SyntaxError" } });
  expect([line.includes("log.test.ts"), line.includes(PROMPT)]).toEqual([true, false]);
});
