import type { Target } from "../catalog/target.ts";
import { unsupported } from "../conversation/errors.ts";
import type { MediaPart, TextPart } from "../conversation/turns.ts";
import type { Fitting } from "./fitting.ts";

const TEXT_TYPES = /^text\/|^application\/(?:json|xml)/;
/** How each kind of image begins, in base64. */
const IMAGE_OPENINGS = [
  ["iVBORw0KGgo", "image/png"],
  ["/9j/", "image/jpeg"],
  ["R0lGOD", "image/gif"],
  ["UklGR", "image/webp"],
] as const;

export function fitMedia(part: MediaPart, fitting: Fitting): MediaPart | TextPart {
  const { dialect } = fitting.target;
  const { source } = part;
  if (source.type === "base64" && TEXT_TYPES.test(source.mediaType) && dialect.format !== "gemini") {
    return { type: "text", text: Buffer.from(source.data, "base64").toString(), cache: part.cache };
  }
  checkSource(part, fitting.target);
  if (part.detail && part.detail !== "auto" && dialect.strictTurns) fitting.adjustments.leftOut("image.detail");
  return dialect.format === "messages" ? fitMediaType(part, fitting) : part;
}

/** The gateway never fetches a link, so what the provider will not fetch is refused. */
function checkSource({ kind, source }: MediaPart, { dialect, traits }: Target): void {
  const sources = dialect.media[kind];
  if (!sources || !traits.media.includes(kind)) {
    throw unsupported(kind, `this model takes no ${kind} input. Remove it, or use a model that does.`);
  }
  if (source.type === "file" && (source.vendor !== dialect.vendor || !sources.includes("file"))) {
    const problem = `this model cannot reach the file ${source.id}, which another provider holds. Send the data inline.`;
    throw unsupported("file_id", problem);
  }
  if (!sources.includes(source.type)) {
    throw unsupported(kind, `this provider does not fetch ${kind} links. Send the data inline, as base64.`);
  }
}

/** OpenAI overlooks a wrong type, so many programs call every image a JPEG. Claude refuses that. */
function fitMediaType(part: MediaPart, { adjustments }: Fitting): MediaPart {
  const { kind, source } = part;
  if (source.type !== "base64") return part;
  if (kind === "document" && source.mediaType !== "application/pdf") {
    throw unsupported(
      kind,
      `this model reads PDF and text documents, not ${source.mediaType}. Convert the file first.`,
    );
  }
  const mediaType = kind === "image" && IMAGE_OPENINGS.find(([opening]) => source.data.startsWith(opening))?.[1];
  if (!mediaType || mediaType === source.mediaType) return part;
  adjustments.recovery("image", `sent as ${mediaType}, which its data is`);
  return { ...part, source: { ...source, mediaType } };
}
