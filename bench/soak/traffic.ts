import { setTimeout as sleep } from "node:timers/promises";
import { type Fault, type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { call, FORMATS } from "../../test/service/calls.ts";
import { type Fleet, MODELS } from "./fleet.ts";

export const ANSWER = "Every word of this answer must arrive before the stream may look finished.";
const CLIENTS = 24;
const LONGEST_CALL_MS = 30_000;

const FAULTS: [chance: number, fault: Fault][] = [
  [0.002, { type: "stall", at: "headers" }],
  [0.002, { type: "stall" }],
  [0.05, { type: "pace", ms: 5 }],
  [0.02, { type: "cut" }],
  [0.02, { type: "cut", at: "end" }],
  [0.02, { type: "cut", reset: true }],
  [0.02, { type: "garbage" }],
  [0.02, { type: "error" }],
  [0.02, { type: "error", at: "start" }],
  [0.02, { type: "status", status: 500 }],
  [0.02, { type: "status", status: 429 }],
];

const pick = <T>(choices: readonly T[]) => choices[Math.floor(Math.random() * choices.length)] as T;

export async function startFaultyProvider(): Promise<Simulator> {
  const simulator = await startSimulator({ log: false });
  simulator.script(() => ANSWER);
  for (const [chance, fault] of FAULTS) simulator.inject(fault, { when: () => Math.random() < chance });
  return simulator;
}

/** Clients of all four formats, and what they were told. */
export class Traffic {
  /** Calls that a gateway took up. */
  count = 0;
  readonly answered: string[] = [];
  readonly stored: { id: string; key: string }[] = [];
  readonly falselyFinished: string[] = [];
  /** Statuses that no injected fault explains, and calls that hung. */
  readonly surprises: string[] = [];
  readonly #fleet: Fleet;
  readonly #keys: string[];

  constructor(fleet: Fleet, keys: { key: string }[]) {
    this.#fleet = fleet;
    this.#keys = keys.map(({ key }) => key);
  }

  async runWhile(goOn: () => boolean): Promise<void> {
    const client = async () => {
      while (goOn()) {
        if (await this.#callOnce()) this.count++;
        else await sleep(50);
      }
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
  }

  /** False if the gateway or its database was away. */
  async #callOnce(): Promise<boolean> {
    const format = pick(FORMATS);
    const parent = format === "responses" && Math.random() < 0.5 ? pick(this.stored.slice(-50)) : undefined;
    const key = parent?.key ?? pick(this.#keys);
    const isLeaving = Math.random() < 0.03;
    const signal = AbortSignal.timeout(isLeaving ? pick([2, 10, 30]) : LONGEST_CALL_MS);
    const reply = await call(pick(this.#fleet.gateways).url, format, {
      model: pick(MODELS),
      key,
      stream: Math.random() < 0.6,
      text: `Question ${Math.floor(Math.random() * 50)}`,
      maxTokens: 1000,
      extra: parent && { previous_response_id: parent.id },
      signal,
    }).catch(() => undefined);
    if (signal.aborted && !isLeaving) this.surprises.push(`A ${format} call hung.`);
    if (!reply) return signal.aborted;

    const { status, text, isAnswered, id } = reply;
    if (![200, 402, 429, 502, 503, 504, 529].includes(status)) this.surprises.push(`${format} ${status} ${text}`);
    if (!isAnswered) return !text.includes("database_unavailable");
    this.answered.push(String(id));
    const pieces = Array.from(text.matchAll(/"(?:content|text|delta)":"([^"]*)"/g), ([, piece]) => piece);
    if (!pieces.join("").includes(ANSWER)) this.falselyFinished.push(text);
    if (format === "responses") this.stored.push({ id: String(/"id":"(resp_\w+)"/.exec(text)?.[1]), key });
    return true;
  }
}
