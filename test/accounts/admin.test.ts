import Fastify from "fastify";
import { describe, expect, test } from "vitest";
import { registerAdmin } from "../../src/server/admin/index.ts";
import { keyRecord } from "../../src/server/admin/key-records.ts";
import { leaveBodiesUnread } from "../../src/server/body.ts";
import { newSqlite } from "../store/places.ts";
import { charge, start } from "./fixtures.ts";

async function startAdmin() {
  const accounts = await start(newSqlite(), { adminKey: "admin-secret" });
  const app = Fastify();
  leaveBodiesUnread(app);
  app.setErrorHandler(({ status = 500, code, message }, _request, reply) => reply.code(status).send({ code, message }));
  registerAdmin(app, { accounts }, ({ headers }) => accounts.authenticate(headers["x-api-key"]));
  const send = (method, url, payload, secret = "admin-secret") =>
    app.inject({ method, url, payload, headers: { "x-api-key": secret } });
  const call = async (...request) => (await send(...request)).json();
  return { accounts, send, call };
}

test("every described route refuses all but the admin key", async () => {
  const { accounts, send, call } = await startAdmin();
  const { secret } = await accounts.keys.create("user");
  const { paths } = await call("GET", "/admin/openapi.json");
  expect(paths["/admin/keys"].post.requestBody.content["application/json"].schema.required).toEqual(["name"]);
  expect(paths["/admin/usage"].get.parameters.map(({ name }) => name)).toContain("group_by");
  for (const [path, operations] of Object.entries(paths)) {
    for (const method of Object.keys(operations)) {
      const replies = await Promise.all([secret, "wrong"].map((key) => send(method, path, undefined, key)));
      expect(replies.map(({ statusCode }) => statusCode)).toEqual([403, 401]);
    }
  }
});

describe("keys", () => {
  test("are created, read with their spend, changed, rotated and revoked", async () => {
    const { accounts, call } = await startAdmin();
    const limits = { budget_usd: 0.5, budget_period: "day", rpm: 9, expires_at: "2099-01-01T01:00:00+01:00" };
    const { id, key } = await call("POST", "/admin/keys", { name: "ci", ...limits });
    await charge(accounts, accounts.authenticate(key), { input: 120_000 });
    await charge(accounts, accounts.authenticate(key), { input: 1 }, { at: Date.now() - 2 * 86_400_000 });
    expect(keyRecord.strict().parse(await call("GET", `/admin/keys/${id}`))).toMatchObject({
      ...limits,
      expires_at: "2099-01-01T00:00:00.000Z",
      spent_usd: 0.120001,
      period_spent_usd: 0.12,
    });
    const changed = await call("PATCH", `/admin/keys/${id}`, { rpm: null, models: ["gpt-*"] });
    expect(changed).toMatchObject({ name: "ci", budget_usd: 0.5, rpm: null, models: ["gpt-*"] });
    expect(accounts.authenticate((await call("POST", `/admin/keys/${id}/rotate`)).key).id).toBe(id);
    expect(await call("DELETE", `/admin/keys/${id}`)).toMatchObject({ status: "revoked" });
    expect(await call("DELETE", "/admin/keys/nobody")).toMatchObject({ code: "key_not_found" });
  });

  test("are listed in pages, and searched", async () => {
    const { accounts, call } = await startAdmin();
    for (const name of ["Team A", "Team B", "other", "Team C"]) await accounts.keys.create(name);
    const first = await call("GET", "/admin/keys?search=TEAM&limit=2");
    const second = await call("GET", `/admin/keys?search=TEAM&limit=2&cursor=${first.next_cursor}`);
    expect([...first.data, ...second.data].map(({ name }) => name).sort()).toEqual(["Team A", "Team B", "Team C"]);
    expect([first.total, second.next_cursor]).toEqual([3, null]);
  });
});

test.each([
  ["/admin/keys", "{", "JSON"],
  ["/admin/keys", {}, "name"],
  ["/admin/keys", { name: "a\nb" }, "name"],
  ["/admin/keys", { name: "a", budget: 5 }, '"budget"'],
  ["/admin/keys", { name: "a", budget_usd: -1 }, "budget_usd"],
  ["/admin/keys", { name: "a", budget_usd: "lots" }, "budget_usd"],
  ["/admin/keys", { name: "a", budget_usd: 1e300 }, "budget_usd"],
  ["/admin/keys", { name: "a", rpm: 0.5 }, "rpm"],
  ["/admin/keys", { name: "a", models: [] }, "models"],
  ["/admin/keys", { name: "a", models: ["*-mini"] }, "models[0]"],
  ["/admin/keys", { name: "a", expires_at: 1_800_000_000_000 }, "expires_at"],
  ["/admin/keys", { name: "a", expires_at: "2027-02-30" }, "expires_at"],
  ["/admin/keys?cursor=x", undefined, "cursor"],
  ["/admin/usage?group_by=colour", undefined, "group_by"],
  ["/admin/usage?group_by=day,hour", undefined, "group_by"],
  ["/admin/usage?from=yesterday", undefined, "from"],
  ["/admin/requests?limit=1001", undefined, "limit"],
  ["/admin/requests?modle=a", undefined, "modle"],
])("%s with %j is a 400 that names %s", async (url, body, named) => {
  const { send } = await startAdmin();
  const reply = await send(body ? "POST" : "GET", url, body);
  expect([reply.statusCode, reply.json().message]).toEqual([400, expect.stringContaining(named)]);
});

describe("reports", () => {
  async function withRequests() {
    const admin = await startAdmin();
    const { key } = await admin.accounts.keys.create('=HYPERLINK("a"),b');
    const on = (day) => Date.parse(`2026-12-0${day}T10:00Z`);
    const ids = [
      await charge(admin.accounts, key, { input: 100_000 }, { at: on(1), firstTokenMs: 4 }),
      await charge(admin.accounts, key, { input: 200_000 }, { at: on(1), durationMs: 30 }),
      await charge(admin.accounts, key, {}, { at: on(2), status: 502, error: { code: "upstream", message: " @x\ny" } }),
    ].map(({ id }) => id);
    return { ...admin, ids };
  }

  test("sum usage by the groups asked for", async () => {
    const { call } = await withRequests();
    expect((await call("GET", "/admin/usage?group_by=day,model")).data).toMatchObject([
      { day: "2026-12-01", model: "small", requests: 2, cost_usd: 0.3, mean_duration_ms: 20, mean_first_token_ms: 4 },
      { day: "2026-12-02", errors: 1, cost_usd: 0, mean_first_token_ms: null },
    ]);
    expect(await call("GET", "/admin/usage?group_by=hour&limit=1")).toMatchObject({ data: [{}], has_more: true });
    expect(await call("GET", "/admin/usage?from=2026-12-03")).toEqual({ data: [], has_more: false });
  });

  test("page through the log, and find one request", async () => {
    const { call, ids } = await withRequests();
    const first = await call("GET", "/admin/requests?limit=2");
    const second = await call("GET", `/admin/requests?limit=2&cursor=${first.next_cursor}`);
    expect([...first.data, ...second.data].map(({ id }) => id)).toEqual(ids.toReversed());
    expect(second.next_cursor).toBeNull();
    expect((await call("GET", "/admin/requests?failed=true")).data).toMatchObject([{ error_code: "upstream" }]);
    expect(await call("GET", `/admin/requests/${ids[0]}`)).toMatchObject({
      cost_usd_exact: "0.1",
      rates: { input: 1 },
    });
    expect(await call("GET", "/admin/requests/nothing")).toMatchObject({ code: "request_not_found" });
  });

  test("export CSV in which text stays text", async () => {
    const { send } = await withRequests();
    const usage = await send("GET", "/admin/usage?group_by=key&format=csv");
    expect(usage.headers["content-type"]).toBe("text/csv; charset=utf-8");
    expect(usage.body).toMatch(/^key_id,key_name,requests,.*\r\n"key_\w+","'=HYPERLINK\(""a""\),b",3,1,300000,/);
    const { body } = await send("GET", "/admin/requests?format=csv&limit=1");
    expect(body.split("\r\n")).toHaveLength(5);
    expect(body).toContain(`,502,"upstream","' @x\ny",`);
  });
});
