import { createParser } from "eventsource-parser";
import { FORMAT_NAMES, type Format } from "../../conversation/format.ts";
import { type JsonObject, parseObject } from "../../conversation/json.ts";
import { asObject, asText } from "../../conversation/loose.ts";
import { type Answer, type Endpoint, Fault, httpFault } from "./endpoint.ts";
import { type Call, TOOL, WIRES, type Wire } from "./wires.ts";

const QUESTION = "Explain why the sky is blue in two sentences.";
const LOOK_UP = `Use ${TOOL.name} to look up ana@example.com, then tell me her tracking number.`;
const TRACKING_NUMBER = "1Z999";
const TOOL_OUTPUT = JSON.stringify({ tracking_number: TRACKING_NUMBER });
const MOST_ROUNDS = 4;

/** The model is not offered in this format. That is a failure only if the format was asked for. */
export class NotOffered extends Fault {}

/** The steps for one format. Each returns a remark or throws a Fault, and may rest on those before it. */
export class Steps {
  private readonly endpoint: Endpoint;
  private readonly format: Format;
  private readonly wire: Wire;
  private lastReply: JsonObject = {};

  constructor(endpoint: Endpoint, format: Format) {
    this.endpoint = endpoint;
    this.format = format;
    this.wire = WIRES[format];
  }

  async acceptedFormats(): Promise<string> {
    const { model } = this.endpoint;
    const { text } = await this.endpoint.send("chat", "GET", `/models/${encodeURIComponent(model)}`);
    const entry = asObject(parseObject(text));
    const { code, did_you_mean: meant } = asObject(entry.error);
    if (code === "model_not_found") {
      const fix = meant ? `Did you mean ${meant}?` : "GET /v1/models lists the models that this key can use.";
      throw new Fault(`The server has no model ${model}.`, fix);
    }
    // Each service keeps the list under a member named after itself.
    const listed = [entry, ...Object.values(entry)]
      .map((part) => asObject(part).accepted_request_formats)
      .find(Array.isArray);
    const name = FORMAT_NAMES[this.format];
    if (!listed) return "the server does not list them";
    if (listed.includes(name)) return `lists ${name}`;
    throw new NotOffered(`The model does not list ${name}.`, `Stay on a format that it lists: ${listed.join(", ")}.`);
  }

  async plainText(): Promise<string> {
    const fix = "Check the URL and the model's name. If the server lacks this format, name the others with --format.";
    this.lastReply = await this.ask([this.wire.user(QUESTION)], {}, fix);
    return "answered";
  }

  resultPath(): string {
    const { wire, lastReply } = this;
    if (!wire.text(lastReply).trim()) {
      throw new Fault(
        `There is no text at ${wire.resultPath}. The reply has: ${Object.keys(lastReply).join(", ")}.`,
        "The server answers in another shape, or with nothing. Read the text where it puts it, or use that format.",
      );
    }
    const ending = wire.badEnding(lastReply);
    if (!ending) return `text at ${wire.resultPath}`;
    throw new Fault(`The reply's ending is ${ending}.`, "HTTP 200 does not mean finished: find out what cut it short.");
  }

  async toolSchema(): Promise<string> {
    const { wire } = this;
    const fix = `The server must take tools as ${wire.toolShape}, and the model must support them.`;
    this.lastReply = await this.ask([wire.user(LOOK_UP)], { tools: wire.tools }, fix);
    const calls = wire.calls(this.lastReply);
    if (calls.length === 0) throw new Fault("The model called no tool, so the definition may have been dropped.", fix);
    if (calls.every((call) => this.isWellFormed(call))) return `called ${TOOL.name}`;
    throw new Fault(`A call lacks its id, name or JSON arguments: ${JSON.stringify(calls)}`, fix);
  }

  async toolRound(): Promise<string> {
    const { wire } = this;
    const fix = `The server must take its own last turn back, reasoning included, and then ${wire.resultShape}.`;
    const history = [wire.user(LOOK_UP)];
    await this.finishLoop(this.lastReply, fix, (reply, results) => {
      history.push(...wire.echo(reply), ...results);
      return this.ask(history, { tools: wire.tools }, fix);
    });
    return "the answer uses the tool's result";
  }

  async stream(): Promise<string> {
    const { wire } = this;
    const fix = `A stream must send text deltas and end with ${wire.terminalEvent}. Look for a proxy that buffers or cuts it.`;
    const { text, contentType } = await this.post([wire.user(QUESTION)], {}, fix, true);
    if (!contentType.includes("text/event-stream"))
      throw new Fault(`The reply is ${contentType}, not an event stream.`, fix);
    let deltas = 0;
    let hasEnded = false;
    const onEvent = ({ data, event: name }: { data: string; event?: string }) => {
      const event = data === "[DONE]" ? {} : parseObject(data);
      if (!event) throw new Fault(`An event is not JSON: ${data}`, fix);
      if (event.error || /error|failed|incomplete/.test(asText(event.type)))
        throw new Fault(`The stream failed: ${data}`, fix);
      if (this.format === "messages" && name !== event.type)
        throw new Fault(`The event ${event.type} is not named in an event: line, so Anthropic's SDKs skip it.`, fix);
      if (wire.delta(event)) deltas++;
      hasEnded ||= wire.isTerminal(event, data);
    };
    createParser({ onEvent }).feed(text);
    if (!hasEnded) throw new Fault(`The stream closed before ${wire.terminalEvent}.`, fix);
    if (deltas === 0) throw new Fault("The stream had no text in it.", fix);
    return `text, then ${wire.terminalEvent}`;
  }

  /** A tool's result makes sense only after its call, so a server that ignores the id cannot answer well. */
  async storedResponse(): Promise<string | undefined> {
    if (this.format !== "responses") return undefined;
    const fix = "The server does not continue stored responses. Send the whole history each turn, with store: false.";
    const stored: JsonObject[] = [];
    const ask = async (input: unknown[], previous?: JsonObject) => {
      const members = { tools: this.wire.tools, store: true, previous_response_id: previous?.id };
      const reply = await this.ask(input, members, fix);
      stored.push(reply);
      if (!asText(reply.id)) throw new Fault("The response has no id to continue from.", fix);
      if (previous && inputTokens(reply) < inputTokens(previous))
        throw new Fault("The next turn had fewer input tokens than the first, so the history was not added.", fix);
      return reply;
    };
    try {
      await this.finishLoop(await ask([this.wire.user(LOOK_UP)]), fix, (reply, results) => ask(results, reply));
      return "continued by previous_response_id";
    } finally {
      const routes = stored.map(({ id }) => `/responses/${encodeURIComponent(asText(id))}`);
      await Promise.allSettled(routes.map((route) => this.endpoint.send("responses", "DELETE", route)));
    }
  }

  private async finishLoop(
    start: JsonObject,
    fix: string,
    next: (reply: JsonObject, results: unknown[]) => Promise<JsonObject>,
  ): Promise<void> {
    const { wire } = this;
    let reply = start;
    for (let round = 0; wire.calls(reply).length > 0; round++) {
      if (round === MOST_ROUNDS) throw new Fault("The model keeps calling, as if no result had reached it.", fix);
      reply = await next(reply, wire.results(wire.calls(reply), TOOL_OUTPUT));
    }
    const text = wire.text(reply);
    if (!text.includes(TRACKING_NUMBER)) throw new Fault(`The answer does not use the tool's result: "${text}"`, fix);
  }

  private isWellFormed({ id, name, input }: Call): boolean {
    const { email } = asObject(typeof input === "string" ? parseObject(input) : input);
    return name === TOOL.name && typeof email === "string" && (this.format === "gemini" || asText(id) !== "");
  }

  private async ask(history: unknown[], members: JsonObject, fix: string): Promise<JsonObject> {
    const answer = await this.post(history, members, fix, false);
    const reply = parseObject(answer.text);
    if (!reply) throw new Fault(`The reply is ${answer.contentType}, not a JSON object.`, fix);
    if (reply.error) throw new Fault(`An error came with HTTP 200: ${JSON.stringify(reply.error)}`, fix);
    return reply;
  }

  private async post(history: unknown[], members: JsonObject, fix: string, stream: boolean): Promise<Answer> {
    const { wire, endpoint } = this;
    const body = { ...wire.request(endpoint.model, history, stream), ...members };
    const answer = await endpoint.send(this.format, "POST", wire.route(endpoint.model, stream), body);
    if (answer.status >= 300) throw httpFault(answer, fix);
    return answer;
  }
}

function inputTokens({ usage }: JsonObject): number {
  return Number(asObject(usage).input_tokens);
}
