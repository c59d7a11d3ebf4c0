import { Keys } from "../../src/accounts/keys.ts";
import { type LedgerEntry, newRequestId, rowOfEntry } from "../../src/accounts/ledger-entry.ts";
import { DAY } from "../../src/accounts/periods.ts";
import { rollUp } from "../../src/accounts/rollups.ts";
import { findModel } from "../../src/catalog/catalog.ts";
import { priceUsage } from "../../src/catalog/pricing.ts";
import { noUsage } from "../../src/conversation/usage.ts";
import { Database } from "../../src/store/database.ts";
import { FORMATS, MODELS } from "./clients.ts";
import { Writer } from "./text.ts";

const DAYS = 60;
const ROWS_AT_ONCE = 1000;

/** Fills a database with two months of requests, spread evenly over keys with budgets. Gives the keys' secrets. */
export function fillLedger(path: string, keyCount: number, rows: number): Promise<string[]> {
  return Database.use(path, async (database) => {
    const keys = await Keys.load(database);
    const issued = [];
    while (issued.length < keyCount) issued.push(await keys.create(`user-${issued.length}`, { budgetUsd: "1000000" }));
    const ids = issued.map(({ key }) => key.id);
    const writer = new Writer("ascii");
    const start = Date.now() - DAYS * DAY;
    const rowAt = (index: number) => rowOfEntry(writer.pick(ids), entryAt(start + (index / rows) * DAYS * DAY, writer));
    for (let first = 0; first < rows; first += ROWS_AT_ONCE) {
      await database.commit(
        Array.from({ length: ROWS_AT_ONCE }, (_, n) => ({ table: "ledger", row: rowAt(first + n) })),
      );
    }
    await rollUp(database);
    return issued.map(({ secret }) => secret);
  });
}

function entryAt(at: number, writer: Writer): LedgerEntry {
  const format = FORMATS[writer.between(0, 3)] ?? "chat";
  const model = MODELS[format];
  const pricing = findModel(model)?.pricing;
  if (!pricing) throw new Error(`The catalog has no price for ${model}.`);
  const usage = Object.assign(noUsage(), { input: writer.between(50, 20_000), output: writer.between(10, 1500) });
  const status = writer.between(1, 100) === 1 ? 429 : 200;
  const durationMs = writer.between(300, 20_000);
  return {
    id: newRequestId(Math.floor(at)),
    at,
    kind: "generate",
    modelAsked: model,
    model,
    provider: format,
    clientFormat: "chat",
    streamed: true,
    status,
    usage,
    ...priceUsage(pricing, usage),
    durationMs,
    attempts: [{ channel: `${format}/0/${model}`, status, ms: durationMs }],
    adjustments: [],
  };
}
