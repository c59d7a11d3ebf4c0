import { describe, expect, it } from "vitest";
import { MODELS } from "../support/gateway.ts";
import { errorIn, FORMATS } from "./calls.ts";
import { answerUsing, eventually, useService, WAYS } from "./support.ts";

const TERRA = MODELS.responses;
const tiers = [{ above_input_tokens: 272_000, input: 1.2, output: 5.4 }];
/** Only output costs: a dollar buys 10,000 tokens. */
const byOutput = { input: 0, output: 100 };

const stack = useService(TERRA, () => {
  const models = {
    [TERRA]: { channels: [{ provider: "responses" }], pricing: { input: 0.6, output: 3.6, tiers } },
    "claude-haiku-4-5": { channels: [{ provider: "messages" }], pricing: byOutput },
    unpriced: { channels: [{ provider: "chat" }] },
    "chat-only": { channels: [{ provider: "chat" }], formats: ["openai_chat_completions"] },
  };
  for (const [provider, model] of Object.entries(MODELS)) {
    models[`via-${provider}`] = { channels: [{ provider, model }], pricing: byOutput };
    models[`buckets-${provider}`] = {
      channels: [{ provider, model }],
      pricing: { input: 1, output: 10, cache_read: 0.1 },
    };
  }
  return { models };
});

const use = (usage) => stack.sim.script(() => answerUsing(usage));

describe("a bill", () => {
  it("is exactly 0.12 for 20 calls of 10,000 tokens at 0.60", async () => {
    const key = await stack.newKey();
    use({ input: 10_000, output: 0 });
    for (let number = 0; number < 20; number++) {
      const { format, stream } = WAYS[number % WAYS.length];
      const { headers, text } = await stack.call(format, { key: key.key, stream });
      expect(stream ? /"cost_usd":"(.*?)"/.exec(text)[1] : headers.get("dragoman-cost-usd")).toBe("0.006");
    }
    expect(await stack.spentBy(key)).toBe(0.12);
  });

  it.each([
    [272_000, "0.1668"],
    [272_001, "0.3318012"],
  ])("prices all of a request of %i tokens at one tier", async (input, cost) => {
    use({ input, output: 1000 });
    for (const format of FORMATS) expect((await stack.call(format)).headers.get("dragoman-cost-usd")).toBe(cost);
  });

  it.each(FORMATS)("counts cached and reasoning tokens from %s once", async (upstream) => {
    use({ input: 1000, cacheRead: 10_000, output: 300, reasoning: 200 });
    for (const { format, stream } of WAYS) {
      const { id } = await stack.call(format, { model: `buckets-${upstream}`, stream });
      expect((await stack.admin(`requests/${id}`)).cost_usd_exact).toBe("0.005");
    }
  });

  it.each(FORMATS)("is estimated where %s reports absurd counts", async (upstream) => {
    for (const count of [-1_000_000, 1e30, "many", Number.NaN]) {
      for (const [index, usage] of [
        { input: count, output: count },
        { output: count },
        { cacheRead: count },
      ].entries()) {
        use(usage);
        const { id, isAnswered } = await stack.call(FORMATS[index], {
          model: `buckets-${upstream}`,
          stream: index > 0,
        });
        const { cost_usd } = await stack.admin(`requests/${id}`);
        expect([isAnswered, cost_usd > 0, cost_usd < 0.001], JSON.stringify(usage)).toEqual([true, true, true]);
      }
    }
  });

  it.each(FORMATS)("is never a credit, whatever output limit a %s client gives", async (format) => {
    const key = await stack.newKey({ budget_usd: 1 });
    for (const maxTokens of [-5, 0.5, 1e300, "many", 2 ** 53 - 1]) {
      const { status } = await stack.call(format, { model: "via-messages", key: key.key, maxTokens });
      expect([200, 400], String(maxTokens)).toContain(status);
    }
    for (const { cost_usd } of await stack.rowsOf(key)) expect(cost_usd).toBeGreaterThanOrEqual(0);
    expect(await stack.spentBy(key)).toBeLessThan(1);
  });

  it("is recorded although the request holds a NUL and half a surrogate pair", async () => {
    stack.sim.inject({ type: "status", status: 400, message: "Bad \u0000 \ud800" });
    const { id } = await stack.call("chat", { extra: { user: "\u0000\ud800" } });
    expect((await stack.admin(`requests/${id}`)).status).toBe(400);
  });
});

describe.each(FORMATS)("a %s client that leaves", (format) => {
  it.each([
    [true, "middle"],
    [true, "headers"],
    [false, "headers"],
  ])("stops the provider and pays for what was used (stream: %s, at: %s)", async (stream, at) => {
    const key = await stack.newKey({ budget_usd: 10 });
    const leaving = new AbortController();
    stack.sim.inject({ type: "stall", at });
    const response = stack.send(format, { key: key.key, stream, signal: leaving.signal }).catch(() => {});
    await (at === "middle" ? response : stack.providerHas(1));
    leaving.abort();
    await eventually(() => expect(stack.sim.requests[0].hungUp).toBe(true));
    await stack.idle();
    expect(await stack.rowsOf(key)).toMatchObject([{ status: 499 }]);
    expect(await stack.spentBy(key)).toBeGreaterThan(0);
    expect(await stack.spentBy(key)).toBeLessThan(0.001);
  });
});

describe("a budget", () => {
  it("is never passed by 200 concurrent calls", async () => {
    const key = await stack.newKey({ budget_usd: 1 });
    use({ output: 300 });
    const replies = await Promise.all(
      Array.from({ length: 200 }, (_, number) => {
        const { format, stream } = WAYS[number % WAYS.length];
        return stack.call(format, { model: "via-messages", key: key.key, stream, maxTokens: 300 });
      }),
    );
    expect(replies.filter(({ isAnswered }) => isAnswered)).toHaveLength(33);
    expect(replies.filter(({ status }) => status === 402)).toHaveLength(167);
    expect([await stack.spentBy(key), stack.sim.requests.length]).toEqual([0.99, 33]);
  });

  it.each(FORMATS)("gets each reservation back, however a %s call ends", async (format) => {
    const key = await stack.newKey({ budget_usd: 1 });
    // Each call reserves most of the budget, so one that kept its hold would block the next.
    const options = { model: "via-messages", key: key.key, maxTokens: 8000 };
    const faults = [400, 401, 429, 500].map((status) => ({ type: "status", status }));
    faults.push({ type: "cut" }, { type: "cut", at: "start" }, { type: "error" }, { type: "garbage" });
    for (const fault of faults) {
      for (const stream of [false, true]) {
        await stack.server.reload(stack.server.gateway.settings);
        stack.sim.inject(fault);
        expect((await stack.call(format, { ...options, stream })).isAnswered).toBe(false);
      }
    }
    stack.sim.inject({ type: "stall" });
    const holder = await stack.send(format, { ...options, stream: true });
    const waiter = new AbortController();
    stack.send(format, { ...options, signal: waiter.signal }).catch(() => {});
    await eventually(() => expect(stack.server.gateway.inFlight.size).toBe(2));
    waiter.abort();
    await eventually(() => expect(stack.server.gateway.inFlight.size).toBe(1));
    await holder.body.cancel();
    expect((await stack.call(format, options)).isAnswered).toBe(true);
    expect(stack.sim.requests).toHaveLength(faults.length * 2 + 2);
  });

  it("tells a call that waits for it when the gateway stops", async () => {
    const { key } = await stack.newKey({ budget_usd: 1 });
    stack.sim.inject({ type: "stall", at: "headers" });
    const replies = [1, 2].map(() => stack.call("chat", { model: "via-messages", key, maxTokens: 8000 }));
    await stack.providerHas(1);
    await eventually(() => expect(stack.server.gateway.inFlight.size).toBe(2));
    stack.server.gateway.inFlight.interruptAll();
    for (const { status, body } of await Promise.all(replies))
      expect([status, body.error.code]).toEqual([503, "shutting_down"]);
  });

  const THINKING = {
    chat: { reasoning_effort: "high" },
    responses: { reasoning: { effort: "high" } },
    messages: { thinking: { type: "enabled", budget_tokens: 20_000 } },
    gemini: { generationConfig: { maxOutputTokens: 32_000, thinkingConfig: { thinkingBudget: 20_000 } } },
  };

  it.each(FORMATS)("lowers a %s client's output limit to a request that is still valid", async (format) => {
    for (const model of ["claude-haiku-4-5", ...FORMATS.map((upstream) => `via-${upstream}`)]) {
      for (const affordable of [500, 3000]) {
        const { key } = await stack.newKey({ budget_usd: affordable / 10_000 });
        const { status, headers, text } = await stack.call(format, {
          model,
          key,
          maxTokens: 32_000,
          extra: THINKING[format],
        });
        expect(status, `${model}: ${text}`).toBe(200);
        const { max_tokens, max_completion_tokens, max_output_tokens, generationConfig } = stack.sent;
        const limits = [max_tokens, max_completion_tokens, max_output_tokens, generationConfig?.maxOutputTokens];
        expect(limits.filter(Boolean), model).toEqual([affordable]);
        expect(headers.get("dragoman-adjusted")).toMatch(/tokens/i);
      }
    }
  });
});

describe.each(FORMATS)("a %s client is refused in its own format", (format) => {
  async function refusal(options) {
    const { status, headers, body, id } = await stack.call(format, options);
    const error = errorIn(format, body);
    expect([id, headers.get("x-should-retry")]).toEqual([expect.stringMatching(/^req_/), String(error.retryable)]);
    return { status, wait: headers.get("retry-after"), ...error };
  }

  it("for its key", async () => {
    const revoked = await stack.newKey();
    await stack.fetch(`/admin/keys/${revoked.id}`, { method: "DELETE" });
    const expired = await stack.server.gateway.accounts.keys.create("old", { expiresAt: 1 });
    for (const key of ["", "wrong", revoked.key, expired.secret]) {
      expect(await refusal({ key })).toMatchObject({ status: 401, retryable: false });
    }
    expect(stack.sim.requests).toEqual([]);
  });

  it("for its key's limits", async () => {
    const limited = async (limits, model = TERRA) => refusal({ model, key: (await stack.newKey(limits)).key });
    expect(await limited({ models: ["via-*"] })).toMatchObject({ status: 403, code: "model_not_allowed" });
    expect(await limited({ budget_usd: 1 }, "unpriced")).toMatchObject({ status: 403, code: "model_not_priced" });
    expect(await limited({ budget_usd: 0 })).toMatchObject({ status: 402, code: "quota_exceeded", retryable: false });
    expect(stack.sim.requests).toEqual([]);
    const { key } = await stack.newKey({ rpm: 1 });
    await stack.call(format, { key });
    expect(await refusal({ key })).toMatchObject({
      status: 429,
      retryable: true,
      wait: expect.stringMatching(/^\d+$/),
    });
  });

  it("for its model", async () => {
    const unknown = await refusal({ model: "gpt-5.6-tera" });
    expect(unknown).toMatchObject({ status: 400, code: "model_not_found", did_you_mean: TERRA });
    if (format === "chat") return;
    const narrowed = await refusal({ model: "chat-only" });
    expect(narrowed).toMatchObject({ status: 400, code: "format_not_accepted" });
    expect(String(narrowed.accepted_request_formats)).toContain("openai_chat_completions");
  });
});
