import { describe, expect, test } from "vitest";
import { sweepCaptures } from "../../src/telemetry/capture.ts";
import { ADMIN_KEY, MODELS, PROVIDER_KEY, useGateway } from "../support/gateway.ts";

const chat = (content, rest = {}) => ({ model: MODELS.messages, messages: [{ role: "user", content }], ...rest });

function helpersFor(stack) {
  const get = async (path) => (await stack.fetch(path)).json();
  const send = async (body, path = "/v1/chat/completions") => {
    const response = await stack.post(path, body);
    await response.text();
    return response.headers.get("x-request-id");
  };
  return {
    get,
    send,
    bodiesOf: (id) => get(`/admin/requests/${id}/bodies`),
    stored: () => stack.server.gateway.accounts.database.query.selectFrom("captures").selectAll().execute(),
  };
}

describe("by default", () => {
  const stack = useGateway();
  const { get, send, bodiesOf, stored } = helpersFor(stack);

  test("nothing is captured", async () => {
    expect((await bodiesOf(await send(chat("private")))).error.code).toBe("bodies_not_found");
    expect(await stored()).toEqual([]);
  });

  test.each(Object.values(MODELS))("a preview for %s sends nothing, and is what would be sent", async (model) => {
    const body = JSON.stringify(chat("Hi", { model, seed: 1 }));
    const preview = await (await stack.post("/admin/translate", { format: "chat", body })).json();
    expect(stack.sim.requests).toEqual([]);
    const recorded = await get(`/admin/requests/${await send(body)}`);
    expect(JSON.parse(preview.sent)).toEqual(stack.sent);
    expect(recorded).toMatchObject({
      channel: preview.channel,
      upstream_format: preview.upstream_format,
      adjustments: preview.adjustments,
    });
  });

  test.each([
    [{ format: "chat", body: "{" }, /not valid JSON/],
    [{ format: "gemini", body: "{}" }, /model/],
    [{ format: "chat", body: JSON.stringify(chat("Hi", { model: "nope" })) }, /not served/],
  ])("a preview of %j names the cause of its refusal", async (order, cause) => {
    const response = await stack.post("/admin/translate", order);
    expect(response.status).toBe(400);
    expect((await response.json()).error.message).toMatch(cause);
  });

  test("a failing channel is listed with the cause", async () => {
    stack.sim.inject({ type: "status", status: 500 });
    await send(chat("Hi"));
    const troubled = (await get("/admin/channels")).data.filter(({ state }) => state !== "healthy");
    expect(troubled).toMatchObject([{ model: MODELS.messages, state: "cooling", cause: expect.any(String) }]);
  });

  test("the status and the models hold no provider's address or key", async () => {
    const [status, models] = [await get("/admin/status"), await get("/admin/models")];
    expect(status).toMatchObject({ ready: true, database: "sqlite", capture_bodies: false });
    expect(models.data.find(({ id }) => id === MODELS.messages)).toMatchObject({
      providers: ["messages"],
      upstream_formats: ["messages"],
      reasons: true,
    });
    expect(JSON.stringify([status, models])).not.toMatch(new RegExp(`${PROVIDER_KEY}|127.0.0.1`));
  });

  test("every admin route refuses an ordinary key", async () => {
    const headers = { authorization: `Bearer ${(await stack.newKey()).key}` };
    const { paths } = await get("/admin/openapi.json");
    expect(Object.keys(paths)).toEqual(expect.arrayContaining(["/admin/translate", "/admin/requests/{id}/bodies"]));
    for (const path in paths) {
      for (const method in paths[path])
        expect((await stack.fetch(path, { method: method.toUpperCase(), headers })).status).toBe(403);
    }
  });
});

describe("with capture on", () => {
  const stack = useGateway(() => ({ log: { capture_bodies: true, capture_retention_hours: 1 } }));
  const { send, bodiesOf, stored } = helpersFor(stack);

  test.each([MODELS.messages, MODELS.chat])("both bodies of a request to %s are kept", async (model) => {
    const body = `{"model":"${model}","messages":[{"role":"user","content":"Hi"}],"seed":12345678901234567891}`;
    const kept = await bodiesOf(await send(body));
    expect(kept).toMatchObject({ received: body, shortened: false });
    expect(JSON.parse(kept.sent)).toEqual(stack.sent);
  });

  test("keys and the credentials of hosted tools are hidden", async () => {
    const secrets = [ADMIN_KEY, PROVIDER_KEY, (await stack.newKey()).key];
    const tool = {
      type: "mcp",
      server_label: "crm",
      server_url: "https://crm.example",
      authorization: "token-1",
      headers: { "x-token": "token-2" },
    };
    const id = await send(
      { model: MODELS.responses, store: false, input: secrets.join(" "), tools: [tool] },
      "/v1/responses",
    );
    expect(JSON.parse((await bodiesOf(id)).received).input).toBe("[hidden] [hidden] [hidden]");
    for (const secret of [...secrets, "token-1", "token-2"])
      expect(JSON.stringify(await stored())).not.toContain(secret);
  });

  test("a large body is cut to fit, and stays JSON", async () => {
    const messages = Array.from({ length: 40 }, () => ({ role: "user", content: "word ".repeat(8000) }));
    const kept = await bodiesOf(await send({ model: MODELS.messages, messages }));
    expect(kept.shortened).toBe(true);
    expect(kept.received.length).toBeLessThan(2 ** 20);
    expect(JSON.parse(kept.received).messages[39].content).toMatch(/… \[38000 more characters]$/);
  });

  test("what has expired is unreadable, and a sweep erases it and then the oldest", async () => {
    const { gateway } = stack.server;
    const ids = [];
    await gateway.accounts.database.query.deleteFrom("captures").execute();
    for (const minutes of [61, 2, 1]) {
      ids.push(await send(chat("Hi")));
      const aged = { at: Date.now() - minutes * 60_000, size: 100 };
      await gateway.accounts.database.query.updateTable("captures").set(aged).where("id", "=", ids.at(-1)).execute();
    }
    expect((await bodiesOf(ids[0])).error.code).toBe("bodies_not_found");
    await sweepCaptures(gateway);
    expect((await stored()).map(({ id }) => id)).toEqual(ids.slice(1));
    await sweepCaptures(gateway, 150);
    expect((await stored()).map(({ id }) => id)).toEqual(ids.slice(2));
  });
});
