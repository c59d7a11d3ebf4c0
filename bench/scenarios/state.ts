// Stored responses, and the WebSocket.
import { once } from "node:events";
import { statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { compare } from "../harness/compare.ts";
import { type Connection, sendOnce } from "../harness/load.ts";
import { options } from "../harness/options.ts";
import { scratchFolder } from "../harness/program.ts";
import { Gateway, Mock } from "../harness/rig.ts";
import { atMost, figure, megabytes, table } from "../harness/table.ts";
import { nameOf, type Pair, type Prompt, promptOf, USUAL_PAIR } from "../inputs/clients.ts";
import { Agent, agentTurn, KB, shortReply, smallTalk } from "../inputs/conversations.ts";
import { LAST_WORD } from "../mock/replies.ts";

const TRANSLATED: Pair = { client: "responses", upstream: "messages" };
const NATIVE: Pair = { client: "responses", upstream: "responses" };

const withMembers = (prompt: Prompt, members: object) => ({ ...prompt, body: { ...prompt.body, ...members } });

export async function stored(): Promise<void> {
  const mock = await Mock.start();
  const gateway = await Gateway.start(mock);
  const row = table("Stored responses", "Work", "CPU, µs", "Against", "CPU, µs", "Ratio");
  for (const pair of [TRANSLATED, NATIVE]) {
    await mock.answer(shortReply());
    const small = await compare(
      {
        kept: gateway.entrant(withMembers(promptOf(pair, smallTalk(pair)), { store: true })),
        chat: gateway.entrant(promptOf(USUAL_PAIR, smallTalk(USUAL_PAIR))),
      },
      { warmUpMs: 3000 },
    );
    const ratio = atMost(2, small.kept.cpu / small.chat.cpu, "x");
    row(`Small, ${nameOf(pair)}`, figure(small.kept.cpu), "a small Chat request", figure(small.chat.cpu), ratio);

    const conversation = await agentTurn(gateway, mock, pair, 200 * KB);
    const rounds = conversation.history.filter((item) => "output" in item).length;
    const { next } = await playChain(gateway, mock, pair, rounds);
    const { continued, whole } = await compare({
      continued: gateway.entrant(next),
      whole: gateway.entrant(promptOf(pair, conversation)),
    });
    const share = atMost(1, continued.cpu / whole.cpu, "x");
    row(`Continuing 200 KB, ${nameOf(pair)}`, figure(continued.cpu), "sending it whole", figure(whole.cpu), share);
  }
  await chainsOnDisk(mock);
}

async function chainsOnDisk(mock: Mock): Promise<void> {
  const row = table("A chain on disk", "Turns", "Text, MB", "Database, MB", "Times the text");
  for (const turns of options.quick ? [100] : [100, 1000]) {
    const database = join(scratchFolder(), "dragoman.db");
    const gateway = await Gateway.start(mock, { database });
    const { textBytes } = await playChain(gateway, mock, TRANSLATED, turns);
    await gateway.program.stop();
    const { size } = statSync(database);
    row(figure(turns), figure(megabytes(textBytes)), figure(megabytes(size)), figure(size / textBytes, "x"));
  }
}

/** Plays an agent's rounds by `previous_response_id`. Gives the request that would come next. */
async function playChain(gateway: Gateway, mock: Mock, pair: Pair, rounds: number) {
  const agent = new Agent(pair);
  const first = withMembers(promptOf(pair, agent.conversation), { store: true });
  let next = first;
  let textBytes = Buffer.byteLength(JSON.stringify(agent.conversation));
  for (let count = 0; count < rounds; count++) {
    const round = agent.nextRound();
    await mock.answer(round);
    const reply = await sendOnce(gateway.call("/v1/responses", next.body, round.call.id));
    const input = [{ type: "function_call_output", call_id: round.call.id, output: round.result }];
    next = withMembers(first, { previous_response_id: JSON.parse(String(reply)).id, input });
    textBytes += Buffer.byteLength(JSON.stringify(round));
  }
  await mock.answer(shortReply());
  return { next, textBytes };
}

export async function sockets(): Promise<void> {
  const mock = await Mock.start();
  await mock.answer(shortReply());
  const gateway = await Gateway.start(mock);
  const prompt = promptOf(TRANSLATED, smallTalk(TRANSLATED), true);
  const row = table("The WebSocket", "Measure", "Result");

  const count = options.quick ? 200 : 2000;
  const idle: Connection[] = [];
  const { grownBytes } = await gateway.program.watch(async () => {
    while (idle.length < count) {
      const connection = socketConnection(gateway, prompt);
      await connection.send();
      idle.push(connection);
    }
    await sleep(1000);
  });
  row(`Memory for ${figure(count)} sockets, idle after one response, MB`, atMost(100, megabytes(grownBytes), ""));
  for (const connection of idle) connection.close();

  const { socket, http } = await compare({
    socket: { program: gateway.program, connect: () => socketConnection(gateway, prompt) },
    http: gateway.entrant(prompt),
  });
  row("CPU for a small response, µs", figure(socket.cpu));
  row("The same as an HTTP stream, µs", figure(http.cpu));
}

function socketConnection({ program, key }: Gateway, { body }: Prompt): Connection {
  const socket = new WebSocket(`${program.url}/v1/responses`, { headers: { authorization: `Bearer ${key}` } });
  const opened = once(socket, "open");
  const frame = JSON.stringify({ type: "response.create", ...body, stream: undefined });
  let finish = () => {};
  socket.on("message", (event: Buffer) => {
    if (/"type":"(?:error|response\.failed|response\.incomplete)"/.test(String(event))) throw new Error(String(event));
    if (event.includes('"response.completed"') && event.includes(LAST_WORD)) finish();
  });
  return {
    async send() {
      await opened;
      socket.send(frame);
      await new Promise<void>((resolve) => {
        finish = resolve;
      });
    },
    close: () => socket.terminate(),
  };
}
