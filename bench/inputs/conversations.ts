import { sendOnce } from "../harness/load.ts";
import type { Gateway, Mock } from "../harness/rig.ts";
import { LAST_WORD, type Script } from "../mock/replies.ts";
import { CLIENTS, type Conversation, nameOf, type Pair, promptOf } from "./clients.ts";
import { type Language, Writer } from "./text.ts";

export const KB = 1000;

/** A reply of 20 words. A stream of it arrives in one write. */
export function shortReply(language: Language = "mixed"): Script {
  return { words: [...new Writer(language).words(19), LAST_WORD] };
}

export function pacedReply(events = 200, paceMs = 5): Script {
  return { words: [...new Writer("mixed").words(events - 1), LAST_WORD], paceMs };
}

export function smallTalk({ client }: Pair, language: Language = "mixed"): Conversation {
  const writer = new Writer(language);
  return { system: writer.prose(1), history: [CLIENTS[client].user(writer.prose(2))] };
}

/** A coding agent with 20 tools, and the model that it talks to. Every instance does the same things. */
export class Agent {
  readonly conversation: Conversation;
  readonly #writer: Writer;
  readonly #toolNames: string[];
  #round = 0;

  constructor({ client }: Pair, language: Language = "mixed") {
    const writer = new Writer(language);
    const tools = Array.from({ length: 20 }, (_, index) => toolOf(writer, index));
    this.conversation = { system: writer.prose(150), tools, history: [CLIENTS[client].user(writer.prose(5))] };
    this.#writer = writer;
    this.#toolNames = tools.map(({ name }) => name);
  }

  /** The model thinks, says what it will do, and calls a tool. One call in four writes code. */
  nextRound() {
    const writer = this.#writer;
    const round = this.#round++;
    const input = { path: `src/${writer.name()}.js`, text: round % 4 === 3 ? writer.code(15) : undefined };
    return {
      reasoning: { text: writer.prose(writer.between(1, 6)), signature: writer.base64(3 * writer.between(100, 250)) },
      words: writer.words(writer.between(5, 25)),
      call: { id: `call_${String(round).padStart(24, "0")}`, name: writer.pick(this.#toolNames), input },
      result: writer.code(writer.between(5, 85)),
    };
  }
}

/**
 * An agent's conversation of the given size. It is played through the gateway round by round, so the history holds
 * the reasoning and the carriers that a real client of this pair would send back.
 */
export async function agentTurn(gateway: Gateway, mock: Mock, pair: Pair, bytes: number, language?: Language) {
  const agent = new Agent(pair, language);
  const proofs: string[] = [];
  for (;;) {
    const round = agent.nextRound();
    const { id, name } = round.call;
    const { call } = gateway.entrant(promptOf(pair, agent.conversation));
    await mock.answer(round);
    const reply = await sendOnce({ ...call, isRight: (text) => text.includes(id) });
    if ((call.body?.length ?? 0) >= bytes) break;
    agent.conversation.history.push(...CLIENTS[pair.client].echo(String(reply), id, name, round.result));
    proofs.push(JSON.stringify(pair.upstream === "chat" ? round.reasoning.text : round.reasoning.signature));
  }
  checkArrival(pair, proofs, await mock.received());
  await mock.answer(shortReply(language));
  return agent.conversation;
}

/** Leaving reasoning out would be quicker, and wrong. */
function checkArrival(pair: Pair, proofs: string[], received: string): void {
  let position = 0;
  for (const proof of proofs) {
    position = received.indexOf(proof, position);
    if (position < 0) throw new Error(`${nameOf(pair)}: the provider did not get all of its reasoning back.`);
  }
}

function toolOf(writer: Writer, index: number) {
  const property = (type: string) => ({ type, description: writer.prose(1) });
  const properties = { path: property("string"), text: property("string"), limit: property("integer") };
  return {
    name: `${writer.name()}_${index}`,
    description: writer.prose(writer.between(3, 14)),
    parameters: { type: "object", properties, required: ["path"], additionalProperties: false },
  };
}
