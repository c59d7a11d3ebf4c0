// The library: the gateway's translation, rules and prices, with no server, database or network.
export type { Pricing } from "./catalog/pricing.ts";
export type { Adjustment } from "./conversation/adjustments.ts";
export { GatewayError } from "./conversation/errors.ts";
export { FORMATS, type Format } from "./conversation/format.ts";
export type { JsonObject } from "./conversation/json.ts";
export type { Usage } from "./conversation/usage.ts";
export { type Converted, type ConvertOptions, convert } from "./toolkit/convert/convert.ts";
export { type ValidateOptions, validate } from "./toolkit/convert/validate.ts";
export { type CallSize, type CostEstimate, estimateCost, price } from "./toolkit/cost.ts";
export { type TranslatedRequest, type TranslateOptions, translateRequest } from "./toolkit/translate.ts";
