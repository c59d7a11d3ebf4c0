// What a request looks like on each side of the gateway. Bodies are JSON text, so that long numbers survive.
import * as z from "zod";
import { GatewayError, invalidRequest } from "../../conversation/errors.ts";
import { FORMATS } from "../../conversation/format.ts";
import { stringifyJson } from "../../conversation/json.ts";
import { JsonDocument } from "../../conversation/json-document.ts";
import { targetFor } from "../../exchange/target.ts";
import { CODECS } from "../../formats/index.ts";
import { findCapture } from "../../telemetry/capture.ts";
import { Translation } from "../../translation/translate-request.ts";
import { adminRoute } from "./route.ts";
import { adjustments } from "./values.ts";

const capturedBodies = z.object({
  received: z.string().nullable().describe("The client's body, as JSON text. Null if it was too large to keep."),
  sent: z
    .string()
    .nullable()
    .describe("The last body sent to a provider. Null if there was none, or it was too large."),
  shortened: z.boolean().describe("Whether anything was cut to fit."),
});

const preview = z.object({
  channel: z.string(),
  upstream_format: z.enum(FORMATS),
  sent: z.string().describe("The body that the provider would get, as JSON text."),
  adjustments,
});

export type CapturedBodies = z.output<typeof capturedBodies>;
export type TranslationPreview = z.output<typeof preview>;

export const bodyRoutes = [
  adminRoute(
    {
      method: "GET",
      path: "/admin/requests/{id}/bodies",
      name: "getRequestBodies",
      summary: "Get a request's captured bodies",
      reply: capturedBodies,
    },
    async ({ gateway }, { id }) => {
      const capture = await findCapture(gateway, id);
      if (capture) return { received: capture.received, sent: capture.sent, shortened: capture.shortened === 1 };
      const message =
        "This request's bodies were not captured, or have expired. See log.capture_bodies in the settings.";
      throw new GatewayError(404, "bodies_not_found", message);
    },
  ),
  adminRoute(
    {
      method: "POST",
      path: "/admin/translate",
      name: "previewTranslation",
      summary: "Translate a request for its model's first channel, without sending it",
      body: z.strictObject({
        format: z.enum(FORMATS),
        body: z.string().describe("The client's body, as JSON text."),
        model: z.string().optional().describe("For Gemini's format, which names the model in the URL."),
        stream: z.boolean().default(false).describe("For Gemini's format."),
      }),
      reply: preview,
    },
    async ({ gateway: { router } }, { body: { format, body, model: name = "", stream } }) => {
      if (format === "gemini" && !name) throw invalidRequest("model", "is required with Gemini's format");
      const address = format === "gemini" ? { model: name, stream } : undefined;
      const request = CODECS[format].client.readRequest(new JsonDocument(Buffer.from(body)).value, address);
      const { model, think } = await router.resolve(request.model);
      const route = router.route(model, 0);
      const channel = route.next() ?? model.channels[0];
      if (!channel) throw route.exhausted();
      const target = targetFor(channel, request);
      const { members, passThrough, fitting } = new Translation(request, target, {
        think,
        autoCache: channel.model.autoCache,
      });
      return {
        channel: channel.id,
        upstream_format: target.dialect.format,
        sent: stringifyJson(passThrough ? { ...request.body, ...members } : members),
        adjustments: fitting.adjustments.list,
      };
    },
  ),
];
