import { afterEach, describe, expect, test, vi } from "vitest";
import { isGranted, mayUse } from "../../src/accounts/key.ts";
import { Keys } from "../../src/accounts/keys.ts";
import { open } from "../store/places.ts";
import { charge, entry, refusal, spent, start, stop } from "./fixtures.ts";

export function keyCases(newLocation) {
  afterEach(() => vi.useRealTimers());

  describe("a key", () => {
    test("is known from memory, and its secret is not stored", async () => {
      const accounts = await start(newLocation());
      const { key, secret } = await accounts.keys.create("ci", { rpm: 5 });
      expect(accounts.authenticate(secret)).toMatchObject({ id: key.id, admin: false, limits: { rpm: 5 } });
      const stored = JSON.stringify(await accounts.database.query.selectFrom("keys").selectAll().execute());
      expect(stored).not.toContain(secret.slice(-20));
      expect(stored).not.toContain(accounts.newAdminKey.slice(-20));
    });

    test("that is wrong, revoked or expired is a 401", async () => {
      const accounts = await start(newLocation());
      const revoked = await accounts.keys.create("revoked");
      await accounts.keys.revoke(revoked.key.id);
      const expired = await accounts.keys.create("expired", { expiresAt: Date.now() - 1 });
      const secrets = ["", "wrong", revoked.key.hash, revoked.secret, expired.secret];
      const errors = await Promise.all(secrets.map((secret) => refusal(() => accounts.authenticate(secret))));
      expect(errors.map(({ status, code }) => `${status} ${code}`)).toEqual([
        ...Array(4).fill("401 invalid_api_key"),
        "401 expired_api_key",
      ]);
      await expect(accounts.keys.rotate(revoked.key.id)).rejects.toMatchObject({ status: 409 });
    });

    test("keeps its id and spend when rotated, and its old holder is turned away", async () => {
      const accounts = await start(newLocation());
      const old = await accounts.keys.create("ci");
      await charge(accounts, old.key, { input: 500_000 });
      const key = accounts.authenticate((await accounts.keys.rotate(old.key.id)).secret);
      expect([key.id, await spent(accounts, key)]).toEqual([old.key.id, "0.5"]);
      expect(await refusal(() => accounts.authenticate(old.secret))).toMatchObject({ status: 401 });
      expect(await refusal(() => accounts.recheck(old.key))).toMatchObject({ status: 401 });
    });

    test("changes only in the limits named, and a recheck gives the new ones", async () => {
      const accounts = await start(newLocation());
      const { key } = await accounts.keys.create("ci", { rpm: 1, tpm: 2, budgetUsd: "3" });
      await accounts.keys.change(key.id, undefined, { rpm: 9, budgetUsd: undefined });
      const { name, limits, budget } = accounts.recheck(key);
      expect({ name, limits, budget }).toEqual({ name: "ci", limits: { rpm: 9, tpm: 2 } });
    });

    test("made by a command works at once, and is refused soon after the command revokes it", async () => {
      const location = await newLocation();
      const accounts = await start(location);
      const command = await Keys.load(await open(location, "command"));
      const { key, secret } = await command.create("ci");
      expect((await accounts.authenticate(secret)).id).toBe(key.id);
      await command.revoke(key.id);
      await vi.waitFor(() => expect(() => accounts.authenticate(secret)).toThrow("revoked"), 5000);
    });

    test("reaches only its models and grants", async () => {
      const accounts = await start(newLocation());
      const { key } = await accounts.keys.create("ci", {
        models: ["gpt-5", "claude-*"],
        grants: ["vs_1", "gs://team"],
      });
      const models = ["gpt-5", "gpt-5-mini", "claude-opus-5", "my-claude-1"];
      expect(models.filter((model) => mayUse(key, model))).toEqual(["gpt-5", "claude-opus-5"]);
      const resources = ["vs_1", "vs_12", "gs://team/a.pdf", "gs://team-secrets/a.pdf"];
      expect(resources.filter((resource) => isGranted(key, resource))).toEqual(["vs_1", "gs://team/a.pdf"]);
      expect(isGranted((await accounts.keys.create("plain")).key, "vs_1")).toBe(false);
      expect(isGranted((await accounts.keys.create("all", { grants: ["*"] })).key, "vs_1")).toBe(true);
    });
  });

  describe("the admin key", () => {
    test("is made once, is metered, and can be reset but not revoked", async () => {
      const location = await newLocation();
      const first = await start(location);
      await charge(first, first.authenticate(first.newAdminKey), { input: 1000 });
      await stop(first);
      const second = await start(location);
      const admin = second.authenticate(first.newAdminKey);
      expect([second.newAdminKey, admin.admin, await spent(second, admin)]).toEqual([undefined, true, "0.001"]);
      await expect(second.keys.revoke(admin.id)).rejects.toMatchObject({ status: 409 });
      expect(second.authenticate(await second.keys.resetAdminKey()).admin).toBe(true);
      expect(await refusal(() => second.authenticate(first.newAdminKey))).toMatchObject({ status: 401 });
    });

    test("from the settings is the only one, and stops working when it leaves them", async () => {
      const accounts = await start(newLocation(), { adminKey: "first" });
      expect([accounts.newAdminKey, accounts.authenticate("first").admin]).toEqual([undefined, true]);
      const made = await accounts.keys.useAdminKey(undefined);
      expect(accounts.authenticate(made).admin).toBe(true);
      await accounts.keys.useAdminKey("second");
      expect(accounts.authenticate("second").admin).toBe(true);
      for (const secret of ["first", made]) {
        expect(await refusal(() => accounts.authenticate(secret))).toMatchObject({ status: 401 });
      }
    });
  });

  describe("rate limits", () => {
    test("admit no more than rpm in any minute, and say when to come back", async () => {
      const accounts = await start(newLocation());
      const { key } = await accounts.keys.create("ci", { rpm: 2 });
      const begin = Date.now();
      const admitAt = async (seconds) => {
        vi.setSystemTime(begin + seconds * 1000);
        return accounts.admit(key, 0);
      };
      await admitAt(0);
      await admitAt(40);
      await expect(admitAt(45)).rejects.toMatchObject({ status: 429, details: { retryAfter: 15 } });
      await admitAt(60);
      await expect(admitAt(61)).rejects.toMatchObject({ status: 429, details: { retryAfter: 39 } });
    });

    test("count the tokens that a request really used", async () => {
      const accounts = await start(newLocation());
      const { key } = await accounts.keys.create("ci", { tpm: 1000 });
      const overestimated = await accounts.admit(key, 900);
      expect(await refusal(() => accounts.admit(key, 200))).toMatchObject({ status: 429, retryable: true });
      await overestimated.settle(entry({ input: 100 }));
      (await accounts.admit(key, 900)).release();
      await (await accounts.admit(key, 200)).settle(entry({ input: 200, output: 700 }));
      expect(await refusal(() => accounts.admit(key, 1))).toMatchObject({ code: "rate_limit_exceeded" });
      expect(await refusal(() => accounts.admit(key, 1001))).toMatchObject({ status: 429, retryable: false });
    });
  });
}
