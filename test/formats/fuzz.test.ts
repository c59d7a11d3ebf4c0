import fc from "fast-check";
import { expect, test } from "vitest";
import { readCarrier, writeCarrier } from "../../src/conversation/carrier.ts";
import { GatewayError } from "../../src/conversation/errors.ts";
import { FORMATS } from "../../src/conversation/format.ts";
import { CODECS } from "../../src/formats/index.ts";
import { readProviderError } from "../../src/formats/provider-error.ts";
import { FEATURES, WEB_SEARCH } from "../pairs/features.ts";
import { payloadsOf } from "../support/meaning.ts";
import { requestOf, SAY } from "../support/pairs.ts";
import { WEATHER } from "../support/sdk-clients.ts";
import { eventStream } from "../support/stub.ts";
import { carry, translate } from "./crossing.ts";
import { sampleReplies } from "./samples.ts";

const replies = await sampleReplies();
const RUNS = { seed: 2027, numRuns: Number(process.env.RUNS ?? 200) };

const ODD_NAMES = ["__proto__", "constructor", "toString", "length", "type", "id", "index", "role", "text", "error"];
const ODD_VALUES = [
  ...[null, true, false, 0, -1, 0.5, 1e21, "", " ", "\ud83d", "data:", "ZGdtbjE6", ...ODD_NAMES],
  ...[[], [null], [[]], [{}], ["x"], {}, { toString: 1, valueOf: 1 }, [{ toString: 1, valueOf: 1 }]],
  `{"a":${"[".repeat(9000)}${"]".repeat(9000)}}`,
];
const mutations = fc.array(
  fc.record({
    place: fc.noBias(fc.nat()),
    donor: fc.noBias(fc.nat()),
    kind: fc.constantFrom("replace", "replace", "remove", "add", "graft"),
    name: fc.constantFrom(...ODD_NAMES),
    value: fc.noBias(fc.constantFrom(...ODD_VALUES)),
  }),
  { minLength: 1, maxLength: 3 },
);

function placesIn(value, places = []) {
  for (const key of typeof value === "object" && value ? Object.keys(value) : []) {
    places.push({ holder: value, key });
    placesIn(value[key], places);
  }
  return places;
}

/** Carriers come from clients too, so what is inside them is mutated as well. */
function mutated(original, changes) {
  const root = JSON.parse(JSON.stringify(original), (_name, value) =>
    typeof value === "string" && readCarrier(value) ? { carrier: readCarrier(value) } : value,
  );
  for (const { place, donor, kind, name, value } of changes) {
    const places = placesIn(root);
    if (places.length === 0) break;
    const [{ holder, key }, from] = [places[place % places.length], places[donor % places.length]];
    const given = structuredClone(kind === "graft" ? from.holder[from.key] : value);
    const member = kind === "add" && !Array.isArray(holder) ? name : key;
    if (kind !== "remove")
      Object.defineProperty(holder, member, { value: given, enumerable: true, configurable: true });
    else if (Array.isArray(holder)) holder.splice(Number(key), 1);
    else delete holder[key];
  }
  return JSON.parse(JSON.stringify(root, (_name, value) => (value?.carrier ? writeCarrier(value.carrier) : value)));
}

/** The only way to fail is an error that the client's format can carry. */
function survives(client: string, work: () => unknown, statuses: RegExp): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error;
    expect(String(error.status)).toMatch(statuses);
    JSON.stringify(CODECS[client].client.writeError(error));
  }
  expect(Object.keys(Object.prototype)).toEqual([]);
}

const ECHOES = {
  chat: ({ choices }) => [choices[0].message],
  responses: ({ output }) => output,
  messages: ({ content }) => [{ role: "assistant", content }],
  gemini: ({ candidates }) => [candidates[0].content],
};

/** A request that continues each provider's sample reply. */
function continuations(client: string) {
  return FORMATS.map((upstream) => {
    const reply = carry(client, upstream, [Buffer.from(replies[upstream].plain)], false);
    const echo = ECHOES[client](JSON.parse(reply));
    const calls = placesIn(echo).filter(({ holder, key }) => key === "name" && holder.name === WEATHER.name);
    const ids = echo[0].tool_calls?.map(({ id }) => id) ?? calls.map(({ holder }) => holder.call_id ?? holder.id);
    const say = SAY[client];
    const history = [say.user("Hello"), ...echo, ...say.results(ids.map((id) => ({ id, text: "Mild" })))];
    return { ...say.history(history), tools: say.tools([WEATHER]) };
  });
}

const RARER = {
  chat: { tools: [{ type: "custom", custom: { name: "a" } }], reasoning: { effort: "low", max_tokens: 2000 }, seed: 1 },
  responses: {
    tools: [{ type: "namespace", name: "n", tools: [{ type: "custom", name: "a" }] }, { type: "shell" }],
    tool_choice: { type: "allowed_tools", mode: "auto", tools: [{ type: "shell" }] },
  },
  messages: { thinking: { type: "enabled", budget_tokens: 2000 }, cache_control: { type: "ephemeral", ttl: "1h" } },
  gemini: {
    tools: [{ googleSearch: { exclude_domains: ["a"] } }],
    generation_config: { response_schema: { nullable: true, any_of: [{ type: "INTEGER", enum: ["1"] }] } },
  },
};

test.each(FORMATS)("no mutated %s request gets anything but a translation or a 400", (client) => {
  const samples = [...Object.values(FEATURES), WEB_SEARCH, RARER].flatMap((spelled) => spelled[client] ?? []);
  const sample = fc.noBias(fc.oneof(fc.constantFrom(...samples), fc.constantFrom(...continuations(client))));
  const property = fc.property(sample, mutations, (members, changes) => {
    const body = JSON.stringify(mutated(requestOf(client, "model", members), changes));
    for (const upstream of FORMATS) survives(client, () => JSON.parse(translate(client, upstream, body).sent), /400/);
  });
  fc.assert(property, RUNS);
});

test.each(FORMATS)("no mutated %s reply gets anything but valid JSON or an error", (upstream) => {
  const { plain, streamed } = replies[upstream];
  const property = fc.property(fc.constantFrom(...FORMATS), fc.boolean(), mutations, (client, stream, changes) => {
    const payloads = mutated(payloadsOf(stream ? streamed : plain), changes);
    const bytes = Buffer.from(stream ? eventStream(payloads) : JSON.stringify(payloads[0] ?? null));
    survives(client, () => payloadsOf(carry(client, upstream, [bytes], stream)), /^[45]\d\d$/);
  });
  fc.assert(property, RUNS);
});

test("any error body becomes an error with a message", () => {
  const error = { code: 429, type: "rate_limit_error", message: "Slow", details: [{ retryDelay: "1s" }], metadata: {} };
  const property = fc.property(mutations, (changes) => {
    expect(readProviderError("chat", mutated({ error }, changes)).message).not.toBe("");
  });
  fc.assert(property, RUNS);
});
