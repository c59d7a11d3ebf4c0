import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { ADMIN_KEY, MODELS, providersAt } from "../support/gateway.ts";
import { spawnGateway, temporaryFolder } from "../support/process.ts";
import { clientOf, collect, expectNumbered, watchModel } from "./support.ts";

test("kill -9 under load loses no response that a client received, and runs nothing again", async () => {
  const [sim, home] = [await startSimulator(), temporaryFolder()];
  const start = () => spawnGateway({ admin_key: ADMIN_KEY, providers: providersAt(sim.url) }, { home });
  let gateway = await start();
  onTestFinished(async () => {
    await Promise.all([gateway.stop("SIGKILL"), sim.close()]);
    rmSync(home, { recursive: true });
  });
  let { responses } = clientOf(gateway);
  const isRun = ({ raw }) => String(raw).includes("endless");
  sim.inject({ type: "stall" }, { when: isRun });
  const seen = [];
  for await (const event of await responses.create({
    model: MODELS.gemini,
    input: "endless",
    background: true,
    stream: true,
  }))
    if (seen.push(event) === 4) break;
  await responses.create({ model: MODELS.messages, input: "never-on-disk", store: false });

  const chains = [...Object.values(MODELS), ...Object.values(MODELS)].map((model) => ({ model, received: [] }));
  const load = chains.map(async ({ model, received }, chain) => {
    for (;;) {
      const request = { model, input: `turn-${received.length}.`, previous_response_id: received.at(-1)?.id };
      if (chain < 4) received.push(await responses.create(request));
      else
        await responses
          .stream(request)
          .on("response.completed", ({ response }) => received.push(response))
          .done();
    }
  });
  const stopped = Promise.allSettled(load);
  await vi.waitFor(() => expect(chains.every(({ received }) => received.length >= 8)).toBe(true), 20_000);
  await gateway.stop("SIGKILL");
  await stopped;
  const disk = readdirSync(home)
    .map((name) => readFileSync(join(home, name), "latin1"))
    .join();
  expect([disk.includes("turn-0."), disk.includes("never-on-disk")]).toEqual([true, false]);

  gateway = await start();
  ({ responses } = clientOf(gateway));
  sim.forget();
  const { lastRead } = watchModel(sim);
  for (const { model, received } of chains) {
    for (const { id, output } of received) expect((await responses.retrieve(id)).output).toEqual(output);
    await responses.create({ model, input: "Go on", previous_response_id: received.at(-1).id });
    for (const turn of received.keys()) expect(lastRead()).toContain(`turn-${turn}.`);
  }
  const { id } = seen[0].response;
  expect(await responses.retrieve(id)).toMatchObject({ status: "failed", error: { code: "server_error" } });
  const events = [...seen, ...(await collect(responses.retrieve(id, { stream: true, starting_after: 3 })))];
  expectNumbered(events);
  expect(events.at(-1).type).toBe("response.failed");
  expect(sim.requests.filter(isRun)).toHaveLength(1);
  const failures = await fetch(`${gateway.url}/admin/requests?failed=true`, { headers: { "x-api-key": ADMIN_KEY } });
  const [lost, ...others] = (await failures.json()).data;
  expect([lost, others]).toMatchObject([{ error_code: "gateway_stopped", model: MODELS.gemini, estimated: true }, []]);
  expect(lost.cost_usd).toBeGreaterThan(0);
}, 90_000);
