import { expect, it } from "vitest";
import { sample } from "../service/calls.ts";
import { answerUsing, useService } from "../service/support.ts";
import { MODELS } from "../support/gateway.ts";

const stack = useService(MODELS.messages);
const scrape = async () => (await stack.fetch("/metrics")).text();
const model = `model="${MODELS.messages}"`;
const served = `${model},provider="messages"`;

it("opens to the admin key and to a key granted metrics, and to no other", async () => {
  const statusFor = async (key) =>
    (await stack.fetch("/metrics", { headers: { authorization: `Bearer ${key}` } })).status;
  const granted = async (grants) => statusFor((await stack.newKey({ grants })).key);
  expect([await statusFor(""), await granted(["*"]), await granted(["metrics"])]).toEqual([401, 403, 200]);
  expect((await stack.fetch("/metrics")).headers.get("content-type")).toMatch(/^text\/plain; version=0\.0\.4/);
});

it("counts what the ledger records, however often it is scraped", async () => {
  await stack.restart();
  stack.sim.script(() => answerUsing({ input: 1000, cacheRead: 200, cacheWrite: 30, output: 4 }));
  await stack.call("chat");
  await stack.call("chat", { stream: true });
  await stack.call("chat", { key: "wrong" });
  await stack.call("chat", { model: "unknown" });
  stack.sim.inject({ type: "status", status: 500 });
  await stack.call("gemini");
  stack.sim.inject({ type: "status", status: 400 });
  await stack.post("/v1/embeddings", { model: "text-embedding-3-small", input: "Hello" });
  await scrape();
  const metrics = await scrape();
  const expected = {
    [`dragoman_requests_total{${served},format="chat",status="200"}`]: 2,
    [`dragoman_requests_total{${served},format="gemini",status="503"}`]: 1,
    [`dragoman_tokens_total{${served},type="input"}`]: 2000,
    [`dragoman_tokens_total{${served},type="cache_read"}`]: 400,
    [`dragoman_tokens_total{${served},type="cache_write"}`]: 60,
    [`dragoman_tokens_total{${served},type="output"}`]: 8,
    [`dragoman_cost_usd_total{${served}}`]: await stack.spentBy({ id: "admin" }),
    [`dragoman_failed_calls_total{${served}}`]: 1,
    [`dragoman_request_duration_seconds_count{${model}}`]: 3,
    [`dragoman_first_token_seconds_count{${model}}`]: 1,
    'dragoman_refusals_total{status="401"}': 1,
    'dragoman_refusals_total{status="400"}': 1,
    'dragoman_channels{provider="messages",state="cooling"}': 1,
    'dragoman_requests_total{model="text-embedding-3-small",provider="responses",format="chat",status="400"}': 1,
    dragoman_requests_in_flight: 0,
    dragoman_database_up: 1,
  };
  for (const [series, value] of Object.entries(expected)) expect(sample(metrics, series), series).toBe(value);
});

it("gains no series from names that clients invent", async () => {
  const invent = (number) =>
    Promise.all(["messages/", ""].map((at) => stack.call("chat", { model: `${at}made-up-${number}` })));
  await invent(0);
  const before = await scrape();
  for (let number = 1; number < 20; number++) await invent(number);
  const after = await scrape();
  expect(after.split("\n")).toHaveLength(before.split("\n").length);
  expect([after.includes("made-up"), after.includes('model="other"')]).toEqual([false, true]);
});
