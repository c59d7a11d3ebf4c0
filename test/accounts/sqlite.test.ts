import { expect, test } from "vitest";
import { newRequestId } from "../../src/accounts/ledger-entry.ts";
import { newSqlite } from "../store/places.ts";
import { budgetCases } from "./budget-cases.ts";
import { FLAT, reserve, start } from "./fixtures.ts";
import { keyCases } from "./key-cases.ts";
import { ledgerCases } from "./ledger-cases.ts";

keyCases(newSqlite);
budgetCases(newSqlite);
ledgerCases(newSqlite);

test("once a key's spend is known, admitting and reserving need no promise", async () => {
  const accounts = await start(":memory:");
  const { key } = await accounts.keys.create("ci", { budgetUsd: "1", rpm: 10, tpm: 1000 });
  await reserve(accounts, key, { outputTokens: 1 });
  expect(accounts.admit(key, 5).reserve({ pricing: FLAT, inputTokens: 5, outputTokens: 7 }).outputTokens).toBe(7);
});

test("request ids are distinct and sort by time", () => {
  const ids = Array.from({ length: 5000 }, (_, index) => newRequestId(1_800_000_000_000 + index));
  expect([...new Set(ids)].sort()).toEqual(ids);
});
