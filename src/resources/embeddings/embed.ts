import { GatewayError, invalidRequest } from "../../conversation/errors.ts";
import { stringifyJson } from "../../conversation/json.ts";
import { count } from "../../conversation/usage.ts";
import { chooseModel } from "../../exchange/admit.ts";
import type { Bill } from "../../exchange/bill.ts";
import { checkStrict } from "../../exchange/reply-headers.ts";
import type { Channel, ServedModel } from "../../routing/served-model.ts";
import { likelyTokens } from "../gemini.ts";
import { checkResources } from "../guard.ts";
import {
  type Answer,
  billed,
  type Caller,
  callChannel,
  chargeInput,
  ESTIMATED,
  overChannels,
  plainAsk,
  unreadableReply,
} from "../side-call.ts";
import { tokenize } from "../tokenizer.ts";
import type { EmbeddingApi, EmbeddingRequest, Input, Vector } from "./api.ts";
import { GEMINI_EMBEDDINGS } from "./gemini.ts";
import { OPENAI_EMBEDDINGS } from "./openai.ts";

export async function embed(caller: Caller, request: EmbeddingRequest): Promise<Answer> {
  const { gateway, key, signal } = caller;
  const { api, inputs, body, model: modelAsked } = request;
  const ask = plainAsk(caller, "embed", modelAsked, api.format);
  const { model } = await chooseModel(gateway, ask);
  if (model.kind === "chat") throw invalidRequest("model", `${model.id} makes no embeddings. Name an embedding model.`);
  const account = await checkResources(gateway, key, { format: api.format, model: modelAsked, body });
  const usable = usableChannels(model, request, account);

  const tokens = {
    likelyTokens: likelyTokens({ parts: inputs }),
    mostTokens: inputs.reduce((sum, input) => sum + input.mostTokens(model), 0),
  };
  return billed(caller, { ask, model, ...tokens }, (bill) => {
    const job = new EmbeddingJob(caller, request, bill);
    const accepts = (channel: Channel) => usable.includes(channel) && job.canGoOnAt(channel);
    return overChannels(gateway.router.route(model, 0, undefined, accepts), bill, signal, (each) => job.runOn(each));
  });
}

/** Never those of a fallback: one model's vectors cannot be compared with another's. */
function usableChannels(model: ServedModel, request: EmbeddingRequest, account: string | undefined): Channel[] {
  const usable = model.channels.filter((channel) => {
    const api = apiOn(channel, request);
    return api && (api === request.api || !request.obstacle) && (!account || channel.account === account);
  });
  if (usable.length > 0) return usable;
  const message = `The provider of ${model.id} has no embeddings API.`;
  throw request.obstacle ?? new GatewayError(400, "unsupported_operation", message, { param: "model" });
}

function apiOn({ formats }: Channel, { api: own }: EmbeddingRequest): EmbeddingApi | undefined {
  return [own, GEMINI_EMBEDDINGS, OPENAI_EMBEDDINGS].find(
    ({ format }) => formats.includes(format) || (format === "chat" && formats.includes("responses")),
  );
}

/** Embeds a request batch by batch. After a failover it goes on where it stopped, so that nothing is paid for twice. */
class EmbeddingJob {
  readonly #caller: Caller;
  readonly #request: EmbeddingRequest;
  readonly #bill: Bill;
  readonly #vectors: Vector[] = [];
  #upstreamModel?: string;
  #tokens = 0;
  #isEstimated = false;

  constructor(caller: Caller, request: EmbeddingRequest, bill: Bill) {
    this.#caller = caller;
    this.#request = request;
    this.#bill = bill;
  }

  canGoOnAt({ upstreamModel }: Channel): boolean {
    return this.#vectors.length === 0 || upstreamModel === this.#upstreamModel;
  }

  async runOn(channel: Channel): Promise<Answer> {
    const request = this.#request;
    const api = apiOn(channel, request) ?? request.api;
    const adjustments = api === request.api ? [] : request.hints;
    checkStrict(this.#caller.headers, adjustments);
    Object.assign(this.#bill, { channel, upstreamFormat: api.format, adjustments });
    this.#upstreamModel = channel.upstreamModel;

    while (this.#vectors.length < request.inputs.length) {
      const batch = this.#nextBatch(api, channel.model);
      const bytes = await this.#send(channel, api, batch);
      const isWhole = api === request.api && batch.length === request.inputs.length && !this.#isEstimated;
      if (isWhole && request.takesAsItIs(this.#vectors)) return { body: bytes };
    }
    const body = JSON.stringify(request.writeReply(this.#vectors, this.#tokens, channel.model.id));
    return { body, headers: this.#isEstimated ? ESTIMATED : undefined };
  }

  #nextBatch({ largestBatch }: EmbeddingApi, model: ServedModel): Input[] {
    const start = this.#vectors.length;
    let tokens = 0;
    return this.#request.inputs.slice(start, start + largestBatch.inputs).filter((input, index) => {
      tokens += input.mostTokens(model);
      return index === 0 || tokens <= largestBatch.tokens;
    });
  }

  async #send(channel: Channel, api: EmbeddingApi, batch: Input[]): Promise<Buffer> {
    const { signal } = this.#caller;
    const body = stringifyJson(api.writeRequest(this.#request, batch, channel.upstreamModel));
    const { json, bytes } = await callChannel(channel, { format: api.format, operation: "embed", body }, signal);
    const { vectors, tokens } = api.readReply(json);
    if (vectors.length !== batch.length || vectors.some(({ length }) => length === 0))
      throw unreadableReply("does not hold a vector for each input");
    this.#vectors.push(...vectors);

    const reported = count(tokens);
    const input = reported || (await estimate(batch));
    this.#tokens += input;
    this.#isEstimated ||= !reported;
    chargeInput(this.#bill, channel.model, reported, input);
    return bytes;
  }
}

async function estimate(batch: Input[]): Promise<number> {
  const givenAsTokens = batch.reduce((sum, { given }) => sum + (Array.isArray(given) ? given.length : 0), 0);
  return givenAsTokens + (await tokenize(batch.map(({ text }) => text)));
}
