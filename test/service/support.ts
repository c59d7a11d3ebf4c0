import { expect, vi } from "vitest";
import { ADMIN_KEY, useGateway } from "../support/gateway.ts";
import { type CallOptions, call, FORMATS, send } from "./calls.ts";

export const eventually = (check) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

/** Every client format, plain and streamed. */
export const WAYS = FORMATS.flatMap((format) => [false, true].map((stream) => ({ format, stream })));

/** `useGateway`, with calls that default to the admin key and the given model, and a view of the ledger. */
export function useService(model: string, settingsAt?: (url: string) => object) {
  const stack = useGateway((url) => ({ log: { level: "error" }, ...settingsAt?.(url) }));
  const withDefaults = (options) => ({ model, key: ADMIN_KEY, ...options });
  const admin = async (path) => (await stack.fetch(`/admin/${path}`)).json();
  return Object.assign(stack, {
    call: (format, options?: Partial<CallOptions>) => call(stack.url, format, withDefaults(options)),
    send: (format, options?: Partial<CallOptions>) => send(stack.url, format, withDefaults(options)),
    admin,
    rowsOf: async ({ id }) => (await admin(`requests?key_id=${id}&limit=1000`)).data,
    spentBy: async ({ id }) => (await admin(`keys/${id}`)).spent_usd,
    providerHas: (count) => eventually(() => expect(stack.sim.requests).toHaveLength(count)),
    idle: () => eventually(() => expect(stack.server.gateway.inFlight.size).toBe(0)),
    /** Changes the settings while `work` runs. */
    async withSettings(change, work) {
      const { settings } = stack.server.gateway;
      await stack.server.reload({ ...settings, ...change(settings) });
      try {
        await work();
      } finally {
        await stack.server.reload(settings);
      }
    },
  });
}

export const answerUsing = (usage) => ({ blocks: [{ type: "text", text: "One two three four five six." }], usage });
