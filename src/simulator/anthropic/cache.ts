import type { Usage } from "../plan.ts";
import { enforce, type Rules } from "../refusal.ts";
import { type Prefix, prefixes } from "../tokens.ts";
import { blocksIn, type Request } from "./request.ts";

const lookBack = 20;
const lifetimes = { "5m": 5 * 60_000, "1h": 60 * 60_000 };

interface Breakpoint {
  position: number;
  ttl: keyof typeof lifetimes;
  automatic?: boolean;
}

interface MarkedPrompt {
  positions: Prefix[];
  breakpoints: Breakpoint[];
  tokens: number;
}

const rules: Rules<Breakpoint[]> = {
  "the top-level marker agrees with the last block's": (breakpoints) => {
    const [explicit, top] = breakpoints.slice(-2);
    return (
      top?.automatic &&
      explicit?.position === top.position &&
      explicit.ttl !== top.ttl &&
      "cache_control: the top-level ttl must match the ttl of the last block's cache_control"
    );
  },
  "there are at most four breakpoints": ({ length }) =>
    length > 4 && `A maximum of 4 blocks with cache_control may be provided. Found ${length}.`,
  "longer lifetimes come first": (breakpoints) =>
    breakpoints.some(({ ttl }, at) => ttl === "1h" && breakpoints[at - 1]?.ttl === "5m") &&
    "cache_control.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. Note that blocks are processed in the following order: `tools`, `system`, `messages`.",
};

/** Lays the prompt out as the cache sees it (tools, system, messages), and checks its markers. */
export function markPrompt(request: Request): MarkedPrompt {
  const { body, blocks } = request;
  const breakpoints = checkBreakpoints(request);
  const start = prefixes(headOf(body), body.model);
  const settings = [body.model, body.tool_choice, body.thinking, body.output_config];
  const positions = [
    ...start,
    ...prefixes(
      blocks.map(({ role, block }) => [role, block]),
      settings,
      start.at(-1),
    ),
  ];
  return { positions, breakpoints, tokens: positions.at(-1)?.tokens ?? 0 };
}

/** The prompt's breakpoints, unless its markers are refused. */
export function checkBreakpoints({ body, blocks }: Request): Breakpoint[] {
  const breakpoints: Breakpoint[] = [];
  const segments = [...headOf(body), ...blocks.map(({ block }) => block)];
  segments.forEach((segment, position) => {
    for (const { cache_control: marker } of [...blocksIn(segment), segment])
      if (marker) breakpoints.push({ position, ttl: marker.ttl ?? "5m" });
  });
  if (body.cache_control)
    breakpoints.push({ position: segments.length - 1, ttl: body.cache_control.ttl ?? "5m", automatic: true });
  enforce(rules, [breakpoints]);
  return breakpoints;
}

function headOf({ tools, system }: Request["body"]) {
  return [...tools.filter((tool) => !tool.defer_loading), ...system];
}

/** Reads the longest cached prefix within reach of a breakpoint, and writes at each breakpoint beyond it. */
export function useCache({ call, model }: Request, { positions, breakpoints, tokens }: MarkedPrompt): Partial<Usage> {
  const { cache } = call.world;
  const reachable = breakpoints.flatMap(({ position }) =>
    positions.slice(Math.max(0, position + 1 - lookBack), position + 1),
  );
  const [hit] = reachable.filter(({ key }) => cache.has(key)).sort((a, b) => b.tokens - a.tokens);
  if (hit) cache.set(hit.key, cache.get(hit.key), { ttl: cache.get(hit.key) });

  const written = { "5m": 0, "1h": 0 };
  let covered = hit?.tokens ?? 0;
  for (const { position, ttl } of breakpoints) {
    const prefix = positions[position];
    if (!prefix || prefix.tokens < model.minCache) continue;
    cache.set(prefix.key, lifetimes[ttl], { ttl: lifetimes[ttl] });
    written[ttl] += Math.max(0, prefix.tokens - covered);
    covered = Math.max(covered, prefix.tokens);
  }
  return {
    input: tokens - covered,
    cacheRead: hit?.tokens ?? 0,
    cacheWrite: written["5m"],
    cacheWrite1h: written["1h"],
  };
}
