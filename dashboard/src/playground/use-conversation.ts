import { useEffect, useRef } from "react";
import type { Format } from "../../../src/conversation/format.ts";
import { request } from "../api.ts";
import type { Block, Setup } from "./formats/format.ts";
import { CLIENTS } from "./formats/index.ts";
import { readStream } from "./stream.ts";
import { useKept } from "./use-kept.ts";

/** What the user said, and what came back. */
export interface Round {
  number: number;
  said: { from?: string; text: string }[];
  model: string;
  body: Record<string, unknown>;
  blocks: Block[];
  requestId?: string;
  cost?: string;
  ms?: number;
  error?: Error;
  /** Why the reply was cut off or filtered, if it was. */
  ending?: string;
  /** The whole conversation so far. Absent unless the reply finished, so that a failed round is not sent again. */
  history?: object[];
}

/** A conversation is held in its format's own items, so each format has one of its own. */
export function useConversation(format: Format) {
  const client = CLIENTS[format];
  const [rounds, setRounds] = useKept<Round[]>(format, []);
  const running = useRef<AbortController>(undefined);
  const stop = () => running.current?.abort(new Error("Stopped."));
  useEffect(() => () => running.current?.abort(new Error("Stopped on leaving the page.")), []);

  const finished = rounds.findLast(({ history }) => history);
  const history = finished?.history ?? [];

  const send = async (setup: Setup, key: string | null, said: Round["said"], items: object[]) => {
    const asked = [...history, ...items];
    const round: Round = {
      number: rounds.length,
      said,
      model: setup.model,
      body: client.body(setup, asked),
      blocks: [],
    };
    const show = () => setRounds([...rounds, { ...round }]);
    const started = performance.now();
    running.current = new AbortController();
    const { signal } = running.current;
    show();
    try {
      const response = await request(client.path(setup.model), key, {
        method: "POST",
        body: JSON.stringify(round.body),
        signal,
      });
      round.requestId = response.headers.get("x-request-id") ?? undefined;
      const { items: reply, cost, ending } = await readStream(response, client.reader(round.blocks), show);
      Object.assign(round, { history: [...asked, ...reply], cost, ending });
    } catch (error) {
      round.error = signal.aborted ? signal.reason : error;
    }
    round.ms = performance.now() - started;
    show();
    return !round.error;
  };

  return {
    rounds,
    history,
    /** The calls that wait for an answer. */
    calls: finished?.blocks.filter(({ kind }) => kind === "call") ?? [],
    isBusy: rounds.some(({ ms }) => ms === undefined),
    send,
    stop,
    clear: () => setRounds([]),
  };
}
