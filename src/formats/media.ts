import { invalidRequest } from "../conversation/errors.ts";
import type { MediaKind, MediaSource } from "../conversation/turns.ts";

const TYPES_BY_EXTENSION: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  pdf: "application/pdf",
  txt: "text/plain",
  mp3: "audio/mpeg",
  wav: "audio/wav",
  mp4: "video/mp4",
};

export function mediaTypeOfName(name: string): string | undefined {
  const extension = /\.(\w{2,4})(?:[?#]|$)/.exec(name)?.[1]?.toLowerCase() ?? "";
  return Object.hasOwn(TYPES_BY_EXTENSION, extension) ? TYPES_BY_EXTENSION[extension] : undefined;
}

export function kindOf(mediaType: string): MediaKind {
  const family = mediaType.slice(0, 5);
  return family === "image" || family === "audio" || family === "video" ? family : "document";
}

/** Reads a link or a `data:` URL. */
export function sourceOfUrl(url: string, path: string): MediaSource {
  if (!url.startsWith("data:")) return { type: "url", url };
  const source = inlineSourceOf(url);
  if (!source) throw invalidRequest(path, "a data URL must look like data:image/png;base64,….");
  return source;
}

export function inlineSourceOf(url: string): MediaSource | undefined {
  const header = /^data:([^;,]+)(?:;[^,]*)?;base64,/.exec(url.slice(0, 256));
  if (!header?.[1]) return undefined;
  const mediaType = header[1].toLowerCase().replace("image/jpg", "image/jpeg");
  return { type: "base64", mediaType, data: url.slice(header[0].length) };
}

export function urlOf(source: MediaSource): string | undefined {
  if (source.type === "base64") return `data:${source.mediaType};base64,${source.data}`;
  return source.type === "url" ? source.url : undefined;
}
