// What a server or a model that nobody has described turns out to demand, as told by its refusal.
import type { ChatDialect, Dialect } from "../catalog/dialect.ts";
import { MESSAGE_FIELDS } from "../catalog/dialects.ts";
import type { Target } from "../catalog/target.ts";
import type { JsonObject } from "../conversation/json.ts";

/** A request as it was sent. On pass-through, `members` are only those that the gateway changed. */
interface Sent {
  target: Target;
  passThrough: boolean;
  members: JsonObject;
}

export interface Demand {
  words: RegExp;
  /** Whether the gateway is the one to act. What a client wrote itself, it can change. */
  applies(sent: Sent): boolean;
  dialect?: Partial<Dialect>;
  chat?: Partial<ChatDialect>;
  /** How the change is reported, where no pass reports it. */
  change?: string;
}

const isCompatible = ({ target: { dialect } }: Sent) => dialect.format === "chat" && !dialect.vendor;
const wrote = (member: string) => (sent: Sent) => isCompatible(sent) && sent.members[member] !== undefined;

const DEMANDS: readonly Demand[] = [
  {
    words: /system message must be|roles must alternate/i,
    applies: (sent) => isCompatible(sent) && !sent.passThrough,
    dialect: { laterSystem: "never", strictTurns: true },
    change: "one system message, then alternating roles",
  },
  {
    words: /reasoning_content.{0,80}(?:must be passed back|is missing)|missing .?reasoning_content/i,
    applies: isCompatible,
    chat: { needsReasoningEcho: true },
    change: "reasoning_content added",
  },
  {
    words: /^(?!.*(?:passed back|missing)).*reasoning_content/is,
    applies: wrote("messages"),
    chat: { messageFields: MESSAGE_FIELDS },
    change: "reasoning left out of the history",
  },
  {
    words: /stream_options/,
    applies: wrote("stream_options"),
    chat: { noStreamOptions: true },
    change: "usage not asked for",
  },
  {
    words: /use .?max_completion_tokens/i,
    applies: wrote("max_tokens"),
    chat: { outputLimit: "max_completion_tokens" },
    change: "max_tokens sent as max_completion_tokens",
  },
  {
    words: /^(?=.*(?:temperature|top_[pk]))(?=.*(?:unsupported|not support|deprecated|cannot both|only be set))/is,
    applies: ({ target, passThrough, members }) =>
      !passThrough && !target.traits.vendor && (members.temperature ?? members.top_p ?? members.top_k) !== undefined,
    dialect: { knobs: [] },
  },
];

export function demandIn(refusal: string, sent: Sent): Demand | undefined {
  return DEMANDS.find(({ words, applies }) => applies(sent) && words.test(refusal));
}

export function meetDemand(target: Target, demand: Demand): Target {
  const chat = target.dialect.chat && { ...target.dialect.chat, ...demand.chat };
  return { ...target, dialect: { ...target.dialect, ...demand.dialect, chat } };
}
