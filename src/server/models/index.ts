import type { IncomingMessage } from "node:http";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { mayUse } from "../../accounts/key.ts";
import type { Gateway } from "../../exchange/gateway.ts";
import type { Visible } from "../../routing/router.ts";
import type { ServedModel } from "../../routing/served-model.ts";
import { authenticate, queryOf, secretOf } from "../authenticate.ts";
import { formatOf } from "../errors.ts";
import type { Services } from "../services.ts";
import { anthropicList, anthropicModel } from "./anthropic.ts";
import { geminiList, geminiModel } from "./gemini.ts";
import { modelPricing, openaiList, openaiModel, priceList } from "./openai.ts";

const PRICING_SUFFIX = "/pricing";

const OPENAI = { list: openaiList, one: openaiModel };
const SHAPES = {
  chat: OPENAI,
  responses: OPENAI,
  messages: { list: anthropicList, one: anthropicModel },
  gemini: { list: geminiList, one: geminiModel },
};

/** The catalog, in the shape that the caller's SDK reads. */
export function modelRoutes(app: FastifyInstance, { gateway }: Services): void {
  const list = async ({ raw, url }: FastifyRequest) =>
    SHAPES[formatOf(raw)].list(await visibleModels(gateway, raw), queryOf(url));

  const one = async ({ raw, params }: FastifyRequest<{ Params: { "*": string } }>) => {
    const visible = await admitReader(gateway, raw);
    const path = params["*"];
    const wantsPricing = path.endsWith(PRICING_SUFFIX) && !gateway.router.list().some(({ id }) => id === path);
    const name = wantsPricing ? path.slice(0, -PRICING_SUFFIX.length) : path;
    const model = gateway.router.find(name)?.model;
    if (!model || !visible(model.id)) throw gateway.router.notFound(name, visible, 404);
    return wantsPricing ? modelPricing(model) : SHAPES[formatOf(raw)].one(model);
  };

  for (const version of ["v1", "v1beta", "v1alpha"]) {
    app.get(`/${version}/models`, list);
    app.get(`/${version}/models/`, list);
    app.get(`/${version}/models/*`, one);
  }
  app.get("/v1/pricing", async ({ raw }) => priceList(await visibleModels(gateway, raw)));
}

async function visibleModels(gateway: Gateway, request: IncomingMessage): Promise<ServedModel[]> {
  const visible = await admitReader(gateway, request);
  return gateway.router.list().filter(({ id }) => visible(id));
}

/** Checks the key, brings the servers' own lists up to date, and says which models this caller may see. */
async function admitReader(gateway: Gateway, request: IncomingMessage): Promise<Visible> {
  const isPublic = gateway.settings.public_catalog && !secretOf(request);
  const key = isPublic ? undefined : await authenticate(gateway, request);
  await gateway.router.discover();
  return (id) => key === undefined || mayUse(key, id);
}
