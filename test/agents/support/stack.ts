import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import { MODELS, PROVIDER_KEY, providersAt, useGateway } from "../../support/gateway.ts";
export const UPSTREAMS = Object.entries(MODELS);

/** DeepSeek cannot enforce an output schema, so vLLM stands for Chat where one is needed. */
export const SCHEMA_UPSTREAMS = UPSTREAMS.with(0, ["chat", "vllm/qwen3"]);

export const withVllm = (url: string) => ({
  providers: {
    ...providersAt(url),
    vllm: { type: "openai-compatible", base_url: `${url}/vllm/v1`, api_key: PROVIDER_KEY },
  },
});

/** Settings that serve each upstream's model under the name `nameOf(upstream)`, and nothing else. */
export const servedAs =
  (nameOf, entry = {}) =>
  () => ({
    models: Object.fromEntries(
      UPSTREAMS.map(([provider, model]) => [nameOf(provider, model), { channels: [{ provider, model }], ...entry }]),
    ),
  });

const ANSWERED = "http.server.response.finish";

/** A gateway and a simulator, with a record of everything that an agent asks of either. */
export function useWatchedGateway(settingsAt?, options?) {
  const stack = useGateway(settingsAt, options);
  const seen = {
    /** `METHOD path status`, for each HTTP request that the gateway answered. */
    http: [] as string[],
    /** Each generation that the gateway settled, on any transport. */
    settled: [],
  };
  const onAnswer = ({ request, response }) => {
    if (`http://${request.headers.host}` !== stack.url) return;
    seen.http.push(`${request.method} ${request.url.split("?")[0]} ${response.statusCode}`);
  };
  const forget = () => Object.assign(seen, { http: [], settled: [] });
  beforeAll(() => {
    subscribe(ANSWERED, onAnswer);
    stack.server.gateway.observers.push((settled) => seen.settled.push(settled));
  });
  beforeEach(() => void forget());
  afterAll(() => void unsubscribe(ANSWERED, onAnswer));
  const generations = () => stack.sim.requests.filter(({ format }) => format);

  return Object.assign(stack, {
    seen,
    forget,
    generations,
    /** The bodies of the agent's own requests. */
    received: () => seen.settled.flatMap(({ bodies }) => bodies?.received ?? []),
    /** Agents hide a refused feature by asking again without it, so only the count shows that none was refused. */
    expectRequests(count: number, upstream: string, refusals: RegExp[] = []) {
      expect(stack.sim.refusals()).toEqual(refusals.map((words) => expect.stringMatching(words)));
      expect(seen.settled.flatMap(({ entry }) => entry.error ?? [])).toEqual([]);
      expect(seen.http.filter((line) => !line.endsWith(" 200"))).toEqual([]);
      expect(this.received()).toHaveLength(count);
      expect(generations().map(({ format }) => format)).toEqual(Array(count + refusals.length).fill(upstream));
    },
    /** Each request of one conversation gives the provider back all the reasoning that came before it. */
    expectReasoningKept(requests = generations()) {
      expect(requests.length).toBeGreaterThan(1);
      for (const [index, { format, body, replayed }] of requests.entries()) {
        const earlier = requests.slice(0, index);
        if (format === "chat") {
          const thoughts = earlier.map(({ reply }) => reply.choices[0].message.reasoning_content);
          expect(thoughts).not.toContain(undefined);
          expect(body.messages.flatMap(({ reasoning_content }) => reasoning_content || [])).toEqual(thoughts);
        } else {
          for (const { signatures } of earlier) expect(signatures).not.toEqual([]);
          expect(replayed).toEqual(earlier.flatMap(({ signatures }) => signatures));
        }
      }
    },
    /** Gemini 4 binds its signatures to the tools, so those from before request `found` go once a tool is loaded. */
    expectReasoningKeptPastToolSearch(found: number, requests = generations()) {
      this.expectReasoningKept(requests[0].format === "gemini" ? requests.slice(found) : requests);
    },
  });
}
