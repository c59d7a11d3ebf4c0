import { invalidRequest } from "../conversation/errors.ts";
import type { Request } from "../conversation/request.ts";
import { type CacheMark, type FoundToolPart, isSystem, type Part, type Turn } from "../conversation/turns.ts";
import { withMembers } from "../conversation/with-members.ts";
import type { Fitting } from "./fitting.ts";

const MOST_MARKS = 4;
/** Anthropic looks for an earlier entry no further than 20 blocks before a mark. */
const LOOK_BACK = 18;

/** A tool or a part. */
type Markable = { cache?: CacheMark };

/** Throws the 400 that Anthropic would, before anything is sent. */
export function checkCacheMarks(request: Request): void {
  const marks = ownMarksOf(request);
  if (marks.length > MOST_MARKS) {
    throw invalidRequest(
      "cache_control",
      `a request can have ${MOST_MARKS} cache breakpoints, and this one has ${marks.length}.`,
    );
  }
  if (marks.some((mark, index) => mark.ttl === "1h" && index > 0 && marks[index - 1]?.ttl !== "1h")) {
    throw invalidRequest(
      "cache_control",
      'a ttl of "1h" cannot follow one of "5m". The order is tools, then system, then messages.',
    );
  }
}

export function hasCacheControl(request: Request): boolean {
  return ownMarksOf(request).length > 0;
}

/** The marks that the client wrote as `cache_control`, with the one on the whole request last. */
function ownMarksOf(request: Request): CacheMark[] {
  const marks = marksOf(request);
  if (request.settings.cache) marks.push(request.settings.cache);
  return marks.filter((mark) => !mark.advisory);
}

export function fitCaching(request: Request, fitting: Fitting): Request {
  const { dialect, traits } = fitting.target;
  const marks = marksOf(request);
  const isClaude = dialect.format === "messages" || traits.vendor === "anthropic";
  const needsMarks = dialect.caching === "prefix" || (dialect.caching === "marks" && isClaude);
  if (!needsMarks) return forAutomaticCache(request, marks, fitting);
  return marks.length ? keepMarks(request, marks, fitting) : addMarks(request, fitting);
}

/** The client's own marks are left alone. Of OpenAI's hints, the last few are kept. */
function keepMarks(request: Request, marks: CacheMark[], { adjustments, target }: Fitting): Request {
  const whole = request.settings.cache;
  const own = marks.filter((mark) => !mark.advisory);
  const keepsWhole = own.length === marks.length && !whole?.advisory && target.dialect.caching === "prefix";
  if (keepsWhole) return request;
  if (whole && !whole.advisory) adjustments.hint("cache_control", "left out at the top level");
  const kept = new Set(own.length ? own : marks.slice(-MOST_MARKS));
  if (kept.size < marks.length) adjustments.hint("prompt_cache_breakpoint", "some left out, as the model takes four");
  const refit = (mark: CacheMark) => {
    if (!kept.has(mark)) return undefined;
    return mark.advisory ? { ttl: whole?.ttl } : mark;
  };
  return { ...mapMarks(request, refit), settings: { ...request.settings, cache: undefined } };
}

/** Caches the tools and system prompt for other conversations, and the whole prompt for this one's next turn. */
function addMarks(request: Request, { options, target }: Fitting): Request {
  const { settings, turns, tools } = request;
  const willRecur = tools.length > 0 || turns.some(({ role }) => role === "assistant");
  if (!settings.cache && (!options.autoCache || settings.cacheMarkedOnly || !willRecur)) return request;
  const mark = { ttl: settings.cache?.ttl };
  const coversWhole = target.dialect.caching === "prefix";
  const marked = new Set<number>(turns[0] && isSystem(turns[0]) ? [0] : []);
  const lastTool = marked.size ? -1 : tools.findLastIndex((tool) => !tool.deferred);
  if (!coversWhole) marked.add(turns.length - 1);
  const lastAnswer = turns.findLastIndex(({ role }) => role === "assistant");
  const newBlocks = turns.slice(lastAnswer).reduce((blocks, { parts }) => blocks + parts.length, 0);
  if (lastAnswer > 0 && newBlocks > LOOK_BACK) marked.add(lastAnswer - 1);
  return {
    ...request,
    tools: tools.map((tool, index) => (index === lastTool ? withMembers(tool, { cache: mark }) : tool)),
    turns: turns.map((turn, index) => (marked.has(index) ? markEnd(turn, mark) : turn)),
    settings: withMembers(settings, { cache: coversWhole ? mark : undefined }),
  };
}

function markEnd(turn: Turn, cache: CacheMark): Turn {
  const last = turn.parts.at(-1);
  return turn.role === "assistant"
    ? turn
    : mapParts(turn, (part) => (part === last ? withMembers(part, { cache }) : part));
}

/** These providers cache by themselves. The newest OpenAI models also take a few breakpoints in the input. */
function forAutomaticCache(
  request: Request,
  marks: CacheMark[],
  { target: { dialect, traits }, adjustments }: Fitting,
): Request {
  const { settings } = request;
  const isOpenAi = dialect.caching === "breakpoints";
  const takesBreakpoints = isOpenAi && traits.quirks.cacheBreakpoints;
  const keepsLong = isOpenAi && (takesBreakpoints ? dialect.format === "responses" : traits.quirks.cacheRetention);
  if (settings.cache?.ttl === "1h" && !keepsLong) adjustments.leftOut("prompt_cache_retention");
  if (settings.cacheMarkedOnly && !takesBreakpoints) adjustments.leftOut("prompt_cache_options");
  if (marks.length === 0) return request;
  if (!takesBreakpoints) adjustments.hint("cache_control", "left out, as this provider caches by itself");
  else if (marks.some(({ ttl }) => ttl === "1h")) adjustments.leftOut("cache_control.ttl");
  // The provider marks the latest message itself, and a mark that moves each turn would rewrite the one before.
  const latest = new Set(settings.cacheMarkedOnly ? [] : marksOf({ tools: [], turns: request.turns.slice(-1) }));
  const inInput = marksOf({ tools: [], turns: request.turns.filter(({ role }) => role !== "assistant") });
  const kept = new Set(takesBreakpoints ? inInput.filter((mark) => !latest.has(mark)).slice(0, MOST_MARKS - 1) : []);
  return mapMarks(request, (mark) => (kept.has(mark) ? mark : undefined));
}

/** In the order in which a prompt is cached: tools, then turns. */
function marksOf({ tools, turns }: Pick<Request, "tools" | "turns">): CacheMark[] {
  const marks: CacheMark[] = [];
  const collect = (part: Part | FoundToolPart) => {
    if (part.type === "result") for (const inner of part.parts) collect(inner);
    if ("cache" in part && part.cache) marks.push(part.cache);
  };
  for (const tool of tools) if (tool.cache) marks.push(tool.cache);
  for (const turn of turns) for (const part of turn.parts) collect(part);
  return marks;
}

function mapMarks(request: Request, refit: (mark: CacheMark) => CacheMark | undefined): Request {
  const remark = <T extends object>(item: T & Markable): T =>
    item.cache ? { ...item, cache: refit(item.cache) } : item;
  const remarkPart = <T extends Part>(part: T): T =>
    remark(part.type === "result" ? { ...part, parts: part.parts.map(remark) } : part);
  return {
    ...request,
    tools: request.tools.map(remark),
    turns: request.turns.map((turn) => mapParts(turn, remarkPart)),
  };
}

function mapParts<T extends Turn>(turn: T, change: <P extends Part>(part: P) => P): T {
  return { ...turn, parts: turn.parts.map(change) };
}
