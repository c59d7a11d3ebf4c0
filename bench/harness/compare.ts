import { type Call, type Connection, httpConnection, keepBusy } from "./load.ts";
import { options } from "./options.ts";
import type { Program } from "./program.ts";

export type Entrant = { program: Program; call: Call } | { program: Program; connect(): Connection };

export interface Cost {
  /** Microseconds of the program's CPU time for each request. */
  cpu: number;
  /** Milliseconds from request to reply. */
  latency: number;
}

export interface Method {
  connections: number;
  rounds: number;
  roundMs: number;
  warmUpMs: number;
}

export const BRIEF = { rounds: 3, roundMs: 400, warmUpMs: 600 };
const USUAL: Method = { connections: 32, rounds: 5, roundMs: 700, warmUpMs: 1500, ...(options.quick && BRIEF) };

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

type Costs<Entrants> = { [Name in keyof Entrants]: Entrants[Name] extends Entrant ? Cost : Cost | undefined };

/** The entrants take turns, so that a noisy moment hurts them alike. Each gets the median of its rounds. */
export async function compare<Entrants extends Record<string, Entrant | undefined>>(
  entrants: Entrants,
  changes: Partial<Method> = {},
): Promise<Costs<Entrants>> {
  const { connections, rounds, roundMs, warmUpMs } = { ...USUAL, ...changes };
  const runs = Object.entries(entrants).flatMap(([name, entrant]) => {
    if (!entrant) return [];
    const connect = "call" in entrant ? () => httpConnection(() => entrant.call) : entrant.connect;
    return { name, program: entrant.program, load: Array.from({ length: connections }, connect), costs: [] as Cost[] };
  });
  // A round counts from the end of the program's last one, so work that it puts off is charged too.
  const readings = new Map<Program, number>();
  for (let round = 0; round <= rounds; round++) {
    for (const { program, load, costs } of runs) {
      const times = await keepBusy(load, round === 0 ? warmUpMs : roundMs);
      const { cpu } = await program.used();
      if (round > 0) costs.push({ cpu: (cpu - (readings.get(program) ?? 0)) / times.length, latency: median(times) });
      readings.set(program, cpu);
    }
  }
  await Promise.all(runs.flatMap(({ load }) => load.map((connection) => connection.close())));
  const medians = runs.map(({ name, costs }) => [
    name,
    { cpu: median(costs.map(({ cpu }) => cpu)), latency: median(costs.map(({ latency }) => latency)) },
  ]);
  return Object.fromEntries(medians);
}
