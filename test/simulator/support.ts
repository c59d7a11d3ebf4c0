import { afterAll, beforeAll, beforeEach } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";

const credentials = {
  openai: { authorization: "Bearer test-key" },
  anthropic: { "x-api-key": "test-key", "anthropic-version": "2023-06-01" },
  gemini: { "x-goog-api-key": "test-key" },
};

/** One simulator for a test file, reset before each test, with a way to post to it by hand. */
export function useSimulator(options = {}) {
  const send = (path, body, headers = {}, init = {}) => {
    const vendor = path.includes("/messages") ? "anthropic" : path.includes("/models/") ? "gemini" : "openai";
    return fetch(sim.url + path, {
      method: "POST",
      headers: { ...credentials[vendor], ...headers },
      body: JSON.stringify(body),
      ...init,
    });
  };
  const sim = { send, post: async (...request) => (await send(...request)).json() };
  beforeAll(async () => void Object.assign(sim, await startSimulator({ apiKey: "test-key", ...options })));
  beforeEach(() => sim.reset());
  afterAll(() => sim.close());
  return sim;
}
