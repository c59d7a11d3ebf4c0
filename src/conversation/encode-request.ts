import { type JsonObject, stringifyJson } from "./json.ts";

const isLongList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 16;

/**
 * The same JSON as `stringifyJson`, with a long history written turn by turn. As one string it would be copied once
 * more, and at two bytes a character if a single character needed them.
 */
export function encodeRequest(body: JsonObject): string | Buffer {
  if (!Object.values(body).some(isLongList)) return stringifyJson(body);
  const pieces: string[] = [];
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    pieces.push(`${pieces.length ? "," : "{"}${JSON.stringify(name)}:`);
    if (isLongList(value)) {
      for (const [index, item] of value.entries()) pieces.push(index ? "," : "[", stringifyJson(item ?? null));
      pieces.push("]");
    } else pieces.push(stringifyJson(value));
  }
  pieces.push("}");
  const bytes = Buffer.allocUnsafe(pieces.reduce((size, piece) => size + Buffer.byteLength(piece), 0));
  let written = 0;
  for (const piece of pieces) written += bytes.write(piece, written);
  return bytes;
}
