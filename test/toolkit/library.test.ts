import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { convert, estimateCost, FORMATS, price, translateRequest } from "../../src/index.ts";
import { WIRES } from "../../src/toolkit/check/wires.ts";
import { useSimulator } from "../simulator/support.ts";
import { MODELS } from "../support/gateway.ts";
import { user } from "./support.ts";

const sim = useSimulator();
const BASES = { chat: "/deepseek/v1", responses: "/v1", messages: "/v1", gemini: "/v1beta" };

function send({ model, isStream, json, headers }, to) {
  const url = sim.url + BASES[to] + WIRES[to].route(model, isStream);
  return fetch(url, { method: "POST", body: json, headers: { ...WIRES[to].headers("test-key"), ...headers } });
}

describe.each(FORMATS.flatMap((from) => FORMATS.map((to) => [from, to])))("from %s to %s", (from, to) => {
  const wire = WIRES[from];
  const translate = (history, stream, members = {}) =>
    translateRequest(
      { ...wire.request(MODELS[to], history, stream), ...members },
      { from, to, model: MODELS[to], stream },
    );

  test("a tool round keeps the model's signed reasoning", async () => {
    const call = { type: "call", name: "lookup_customer", input: { email: "a@example.com" } };
    sim.script([{ blocks: [{ type: "reasoning", text: "Look." }, call] }, "Done."]);
    const history = [wire.user("Hi")];
    const first = translate(history, false, { tools: wire.tools });
    const reply = first.reply(await (await send(first, to)).json());
    history.push(...wire.echo(reply), ...wire.results(wire.calls(reply), "active"));
    const second = translate(history, false, { tools: wire.tools });
    expect(wire.text(second.reply(await (await send(second, to)).text()))).toBe("Done.");
    expect(sim.requests[1].replayed).toEqual(sim.requests[0].signatures);
    expect(second.usage.output).toBe(sim.requests[1].usage.output);
  });

  test("a stream ends as finished only if it was", async () => {
    const read = async () => {
      const request = translate([wire.user("Hi")], true);
      const lines = (await text(request.stream((await send(request, to)).body))).match(/(?<=^data: ).*/gm);
      const events = lines.map((data) => [data === "[DONE]" ? {} : JSON.parse(data), data]);
      return {
        text: events.map(([event]) => wire.delta(event)).join(""),
        finished: events.some(([event, data]) => wire.isTerminal(event, data)),
      };
    };
    sim.script(() => "Très beau à 東京, et partout ailleurs aussi.");
    expect(await read()).toEqual({ text: "Très beau à 東京, et partout ailleurs aussi.", finished: true });
    sim.inject({ type: "cut" });
    expect((await read()).finished).toBe(false);
  });
});

test("an error takes the caller's shape", () => {
  const request = translateRequest(
    { model: "claude-sonnet-5", messages: [user("Hi")] },
    { from: "chat", to: "messages" },
  );
  const error = request.error(429, { type: "error", error: { type: "rate_limit_error", message: "Slow down." } });
  expect(error).toMatchObject({ status: 429, body: { error: { message: "Slow down." } } });
  expect(error.body).not.toHaveProperty("type");
});

test("a format that does not exist is named", () => {
  expect(() => convert([], { to: "claude" })).toThrow('"claude" is not a format');
});

test("prices are exact, with and without caching", () => {
  const prices = { input: 0.6, output: 3.6, cache_read: 0.06, cache_write_5m: 0.75 };
  expect(price(prices, { input: 1, output: 1 })).toBe("0.0000042");
  // One write of 10,000 tokens at 0.75, and nineteen reads at 0.06.
  expect(estimateCost(prices, Array(20).fill({ input: 10_000 }))).toMatchObject({ uncached: "0.12", cached: "0.0189" });
  expect(estimateCost(prices, Array(20).fill({ input: 1000 }))).toMatchObject({ uncached: "0.012", cached: "0.012" });
});

test("the library reaches no server, database, socket or native module", async () => {
  const options = { bundle: true, write: false, metafile: true, platform: "node", packages: "external" };
  const { metafile } = await build({ entryPoints: ["src/index.ts"], format: "esm", ...options });
  const imported = new Set(Object.values(metafile.outputs)[0].imports.map(({ path }) => path));
  const harmless =
    /^(?:eventsource-parser|fastest-levenshtein|lru-cache|zod\/(?:mini|v4\/locales\/en\.js)|node:(?:crypto|string_decoder|util))$/;
  expect(imported).toContain("zod/mini");
  expect([...imported].filter((name) => !harmless.test(name))).toEqual([]);
  expect(Object.keys(metafile.inputs).filter((path) => /^src\/(server|store|providers|cli)\//.test(path))).toEqual([]);
});
