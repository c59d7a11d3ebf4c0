import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, beforeEach, expect, it } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { call } from "../service/calls.ts";
import { answerUsing } from "../service/support.ts";
import { ADMIN_KEY, MODELS, providersAt } from "../support/gateway.ts";
import { builtCli, spawnGateway } from "../support/process.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT = "00f067aa0ba902b7";
const request = { model: "smart", key: ADMIN_KEY, text: "a private matter" };
const traced = (flags) => ({ ...request, headers: { traceparent: `00-${TRACE}-${PARENT}-${flags}` } });

const received = [];
const collector = createServer(async (incoming, response) => {
  received.push({ path: incoming.url, headers: incoming.headers, body: Buffer.concat(await incoming.toArray()) });
  response.writeHead(incoming.url === "/v1/traces" ? 200 : 404).end();
});
let sim;
let endpoint;

beforeAll(async () => {
  builtCli();
  sim = await startSimulator();
  await once(collector.listen(0, "127.0.0.1"), "listening");
  endpoint = `http://127.0.0.1:${collector.address().port}`;
});
beforeEach(() => void received.splice(0));
afterAll(() => Promise.all([sim.close(), collector.close()]));

function start(telemetry, env) {
  const channels = ["responses", "messages"].map((provider) => ({ provider, model: MODELS[provider] }));
  const models = { smart: { channels, pricing: { input: 1, output: 10, cache_read: 0 } } };
  return spawnGateway({ admin_key: ADMIN_KEY, providers: providersAt(sim.url), models, telemetry }, { env });
}

const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

it("joins the caller's trace with a span for each provider call, and sends them before it stops", async () => {
  const gateway = await start({ otlp_endpoint: endpoint }, { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" });
  sim.script(() => answerUsing({ input: 1000, cacheRead: 500, output: 100 }));
  sim.inject({ type: "status", status: 500, message: request.text });
  const { id } = await call(gateway.url, "gemini", traced("01"));
  await call(gateway.url, "chat", traced("00"));
  expect(await gateway.stop()).toBe(0);

  const [{ resource, scopeSpans }] = JSON.parse(received[0].body).resourceSpans;
  const spans = scopeSpans[0].spans.map((span) => ({ ...span, attributes: plain(span.attributes) }));
  const under = { traceId: TRACE, parentSpanId: spans.at(-1).spanId, kind: 3 };
  expect(plain(resource.attributes)["service.name"]).toBe("dragoman");
  expect(spans).toMatchObject([
    {
      ...under,
      name: `chat ${MODELS.responses}`,
      status: { code: 2 },
      attributes: { "gen_ai.provider.name": "openai", "error.type": expect.any(String) },
    },
    {
      ...under,
      attributes: {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.request.model": MODELS.messages,
        "gen_ai.usage.input_tokens": 1500,
        "gen_ai.usage.cache_read.input_tokens": 500,
        "gen_ai.usage.output_tokens": 100,
      },
    },
    {
      traceId: TRACE,
      parentSpanId: PARENT,
      kind: 2,
      attributes: { "dragoman.request_id": id, "dragoman.cost_usd": 0.002 },
    },
  ]);
  expect(Date.now() - spans[2].startTimeUnixNano / 1e6).toBeLessThan(60_000);
  expect(String(received[0].body)).not.toMatch(/private matter|admin-key|provider-key/);
});

it("sends protobuf where the standard variables say", async () => {
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_HEADERS: "x-team=7",
    OTEL_SERVICE_NAME: "edge",
  };
  const gateway = await start({}, env);
  await call(gateway.url, "chat", traced("01"));
  await gateway.stop();
  expect(received).toMatchObject([{ headers: { "content-type": "application/x-protobuf", "x-team": "7" } }]);
  for (const part of [Buffer.from(TRACE, "hex"), "edge"]) expect(received[0].body.includes(part)).toBe(true);
});

it("serves and stops as usual when the collector refuses", async () => {
  const gateway = await start({ otlp_endpoint: `${endpoint}/wrong` });
  const { status } = await call(gateway.url, "chat", { ...request, headers: { traceparent: "nonsense" } });
  expect([status, await gateway.stop()]).toEqual([200, 0]);
  expect(gateway.output.stderr).toContain("Traces could not be sent");
});
