// Made-up traffic that looks like a small company's: two months of it, so that the last has one to be compared with.
import { Keys } from "../../src/accounts/keys.ts";
import { newRequestId, rowOfEntry } from "../../src/accounts/ledger-entry.ts";
import { DAY, HOUR } from "../../src/accounts/periods.ts";
import { rollUp } from "../../src/accounts/rollups.ts";
import { findModel } from "../../src/catalog/catalog.ts";
import { priceUsage } from "../../src/catalog/pricing.ts";
import { noUsage } from "../../src/conversation/usage.ts";
import { Database } from "../../src/store/database.ts";
import { MODELS } from "../support/gateway.ts";

const ROUTES = [
  { model: MODELS.messages, provider: "anthropic", format: "messages", pace: 13 },
  { model: MODELS.responses, provider: "openai", format: "responses", pace: 9 },
  { model: MODELS.gemini, provider: "google", format: "gemini", pace: 6 },
  { model: MODELS.chat, provider: "deepseek", format: "chat", pace: 17 },
  { model: "claude-haiku-4-5", provider: "anthropic", format: "messages", pace: 4 },
  { model: "gpt-5.5", provider: "openai", format: "responses", pace: 11 },
] as const;

const CLIENTS = [
  {
    name: "coding-agents",
    format: "messages",
    input: 42_000,
    cached: 0.9,
    limits: { budgetUsd: "150", budgetPeriod: "month" },
  },
  { name: "support-assistant", format: "chat", input: 6000, cached: 0.6, limits: { rpm: 600, tpm: 2_000_000 } },
  {
    name: "code-review",
    format: "responses",
    input: 24_000,
    cached: 0.7,
    limits: { budgetUsd: "40", budgetPeriod: "week" },
  },
  { name: "search-summaries", format: "gemini", input: 9000, cached: 0.1, limits: { rpm: 120 } },
  {
    name: "nightly-evals",
    format: "chat",
    input: 3000,
    cached: 0.3,
    limits: { budgetUsd: "10", budgetPeriod: "day", models: ["claude-*", "gpt-*"] },
  },
  { name: "staging", format: "responses", input: 2000, cached: 0, limits: { budgetUsd: "200" } },
  { name: "hackathon", format: "chat", input: 4000, cached: 0, limits: { expiresAt: Date.now() - DAY } },
] as const;

let state = 7;
function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}
const around = (usual: number) => Math.round(usual * (0.3 + random() ** 2 * 2.1));
/** Favours the start of the list. */
const pick = <T>(items: readonly T[]) => items[Math.floor(random() ** 1.9 * items.length)];

export async function fillLedger(path: string, rows: number) {
  await Database.use(path, async (database) => {
    const keys = await Keys.load(database);
    const clients = [];
    for (const client of CLIENTS)
      clients.push({ ...client, id: (await keys.create(client.name, client.limits)).key.id });
    await keys.revoke((await keys.create("old-prototype")).key.id);
    for (const { start, count } of busyHours(rows)) {
      const times = Array.from({ length: count }, () => start + random() * HOUR).sort((a, b) => a - b);
      await database.commit(times.map((at) => ({ table: "ledger", row: rowAt(Math.floor(at), pick(clients)) })));
    }
    await rollUp(database);
  });
}

/** Traffic grows, and is quiet at night and at weekends. */
function busyHours(rows: number) {
  const days = Array.from({ length: 60 }, () => 0.8 + random() * 0.4);
  const hours = Array.from({ length: 60 * 24 }, (_, index) => {
    const start = Date.now() - (60 * 24 - index) * HOUR;
    const date = new Date(start);
    const daylight = 1.25 - Math.cos(((date.getUTCHours() - 2) / 24) * 2 * Math.PI);
    return {
      start,
      weight: daylight * (date.getUTCDay() % 6 ? 1 : 0.45) * (1 + index / 1500) * days[Math.floor(index / 24)],
    };
  });
  const total = hours.reduce((sum, { weight }) => sum + weight, 0);
  return hours.map(({ start, weight }) => ({ start, count: Math.ceil((rows * weight) / total) }));
}

function rowAt(at: number, client) {
  const { model, provider, format, pace } = pick(ROUTES);
  const channel = `${provider}/0/${model}`;
  const hasFailed = random() < 0.012;
  const prompt = around(client.input);
  const cacheRead = Math.round(prompt * client.cached * (0.85 + random() * 0.2));
  const cacheWrite5m = format === "messages" ? Math.round((prompt - cacheRead) * 0.7) : 0;
  const output = around(520);
  const used = { input: prompt - cacheRead - cacheWrite5m, cacheRead, cacheWrite5m, output, reasoning: output >> 2 };
  const usage = { ...noUsage(), ...(!hasFailed && used) };
  const firstTokenMs = around(pace * 70);
  const durationMs = hasFailed ? around(300) : firstTokenMs + output * pace;
  const error = hasFailed
    ? { code: "rate_limit_exceeded", message: "The provider's rate limit is used up." }
    : undefined;
  const status = hasFailed ? 429 : 200;
  return rowOfEntry(client.id, {
    id: newRequestId(at),
    at,
    kind: "generate",
    modelAsked: model,
    model,
    provider,
    channel,
    clientFormat: client.format,
    upstreamFormat: format,
    streamed: true,
    status,
    error,
    usage,
    ...priceUsage(findModel(model).pricing, usage),
    durationMs,
    firstTokenMs: hasFailed ? undefined : firstTokenMs,
    attempts: [{ channel, status, code: error?.code, ms: durationMs }],
    adjustments: [],
  });
}
