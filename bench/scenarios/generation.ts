// What a generation costs, beside a bare relay and Portkey.
import { BRIEF, compare, type Method } from "../harness/compare.ts";
import { NODE_VERSION, options } from "../harness/options.ts";
import { Gateway, Mock, portkeyEntrant, relayEntrant, startPortkey, startRelay } from "../harness/rig.ts";
import { atLeast, atMost, figure, table } from "../harness/table.ts";
import { nameOf, PAIRS, type Pair, type Prompt, promptOf, USUAL_PAIR } from "../inputs/clients.ts";
import { agentTurn, KB, pacedReply, smallTalk } from "../inputs/conversations.ts";

/** The most CPU time as a multiple of the relay's, and how many times less than Portkey's at least. */
interface Target {
  relay: number;
  portkey?: number;
}

const SMALL: Target = { relay: 2.5, portkey: 6 };
const PACED: Target = { relay: 1.5, portkey: 2 };
const PASSED_THROUGH: Target = { relay: 7 };
const TRANSLATED: Target = NODE_VERSION.startsWith("v20.") ? { relay: 12, portkey: 2 } : { relay: 8, portkey: 4 };
const agentTarget = ({ client, upstream }: Pair) => (client === upstream ? PASSED_THROUGH : TRANSLATED);

const HEADLINE_PAIRS: Pair[] = [
  { client: "chat", upstream: "chat" },
  { client: "messages", upstream: "messages" },
  { client: "chat", upstream: "messages" },
  { client: "chat", upstream: "gemini" },
  { client: "responses", upstream: "messages" },
  { client: "messages", upstream: "responses" },
];

const some = (pairs: Pair[]) => (options.quick ? HEADLINE_PAIRS.slice(1, 3) : pairs);

async function startField() {
  const mock = await Mock.start();
  const [gateway, relay, portkey] = [await Gateway.start(mock), await startRelay(mock), await startPortkey()];
  const race = (prompt: Prompt, method?: Partial<Method>) =>
    compare(
      {
        gateway: gateway.entrant(prompt),
        relay: relayEntrant(relay, prompt),
        portkey: portkeyEntrant(portkey, mock, prompt),
      },
      method,
    );
  return { mock, gateway, race };
}

type Field = Awaited<ReturnType<typeof startField>>;

function cpuTable(title: string, race: Field["race"], method?: Partial<Method>) {
  const row = table(title, "Work", "Dragoman, µs", "Relay, µs", "Portkey, µs", "Times the relay", "Less than Portkey");
  return async (work: string, prompt: Prompt, target: Target) => {
    const { gateway, relay, portkey } = await race(prompt, method);
    const lead = portkey && portkey.cpu / gateway.cpu;
    row(
      `${work}, ${nameOf(prompt)}`,
      ...[gateway, relay, portkey].map((cost) => figure(cost?.cpu)),
      atMost(target.relay, gateway.cpu / relay.cpu, "x"),
      lead && target.portkey ? atLeast(target.portkey, lead, "x") : figure(lead, "x"),
    );
  };
}

/** A new process runs slowly until its code has been compiled, which takes longer than one row's warm-up. */
async function warmField(): Promise<Field> {
  const { mock, gateway, race } = await startField();
  for (const pair of some(HEADLINE_PAIRS)) {
    await race(promptOf(pair, await agentTurn(gateway, mock, pair, 40 * KB)), { rounds: 0 });
    await race(promptOf(pair, smallTalk(pair)), { rounds: 0 });
    await race(promptOf(pair, smallTalk(pair), true), { rounds: 0, warmUpMs: BRIEF.warmUpMs });
  }
  return { mock, gateway, race };
}

export async function headline(): Promise<void> {
  const { mock, gateway, race } = await warmField();
  const pairs = some(HEADLINE_PAIRS);
  // Each new kind of work has some code compiled again, which takes seconds.
  const measure = cpuTable("CPU time for each request", race, options.quick ? BRIEF : { warmUpMs: 3500 });
  for (const pair of pairs) await measure("Small", promptOf(pair, smallTalk(pair)), SMALL);
  for (const pair of pairs) {
    await measure(
      "200 KB agent turn",
      promptOf(pair, await agentTurn(gateway, mock, pair, 200 * KB)),
      agentTarget(pair),
    );
  }
  await mock.answer(pacedReply());
  for (const pair of pairs.slice(0, 3)) await measure("Paced stream", promptOf(pair, smallTalk(pair), true), PACED);
}

export async function paced(): Promise<void> {
  const { mock, race } = await warmField();
  await mock.answer(pacedReply());
  const measure = cpuTable("Streams of 200 events, 5 ms apart", race, BRIEF);
  for (const pair of some(PAIRS)) await measure("Paced stream", promptOf(pair, smallTalk(pair), true), PACED);
}

export async function latency(): Promise<void> {
  const { mock, gateway, race } = await warmField();
  const columns = ["Dragoman, ms", "Relay, ms", "Portkey, ms", "Dragoman's CPU, times the relay"];
  const row = table("Latency added at one connection", "Work", ...columns);
  const pair = USUAL_PAIR;
  const works = { Small: smallTalk(pair), "200 KB agent turn": await agentTurn(gateway, mock, pair, 200 * KB) };
  for (const [work, conversation] of Object.entries(works)) {
    const prompt = promptOf(pair, conversation);
    const costs = await race(prompt, { connections: 1 });
    const { call } = relayEntrant(mock.program, prompt);
    // The mock has no probe, and only the latency is wanted, so the CPU time that is read is the gateway's.
    const { direct } = await compare({ direct: { program: gateway.program, call } }, { connections: 1 });
    const added = [costs.gateway, costs.relay, costs.portkey].map((cost) => cost && cost.latency - direct.latency);
    row(`${work}, ${nameOf(pair)}`, ...added.map((ms) => figure(ms)), figure(costs.gateway.cpu / costs.relay.cpu, "x"));
  }
}

export async function matrix(): Promise<void> {
  const { mock, gateway, race } = await warmField();
  const sizes = ["Small, µs", "Times the relay", "200 KB, µs", "Times the relay", "2 MB, µs", "Times 200 KB"];
  for (const language of ["ascii", "chinese"] as const) {
    const row = table(`Every pair, ${language === "ascii" ? "ASCII" : "Chinese"} text`, "Pair", "Reply", ...sizes);
    for (const pair of some(PAIRS)) {
      const agent = await agentTurn(gateway, mock, pair, 200 * KB, language);
      const long = await agentTurn(gateway, mock, pair, 2000 * KB, language);
      for (const stream of [false, true]) {
        const small = await race(promptOf(pair, smallTalk(pair, language), stream), BRIEF);
        const medium = await race(promptOf(pair, agent, stream), BRIEF);
        const { large } = await compare({ large: gateway.entrant(promptOf(pair, long, stream)) }, BRIEF);
        row(
          nameOf(pair),
          stream ? "streamed" : "plain",
          figure(small.gateway.cpu),
          atMost(SMALL.relay, small.gateway.cpu / small.relay.cpu, "x"),
          figure(medium.gateway.cpu),
          atMost(agentTarget(pair).relay, medium.gateway.cpu / medium.relay.cpu, "x"),
          figure(large.cpu),
          atMost(12, large.cpu / medium.gateway.cpu, "x"),
        );
      }
    }
  }
}
