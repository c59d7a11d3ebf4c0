import { isObject, type JsonObject, stringifyJson } from "./json.ts";
import { isHugeAndPlain, LongTexts } from "./long-texts.ts";

const isLongList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 16;

/**
 * The body as JSON, with a long history written turn by turn. As one string it would be copied once more, and at two
 * bytes a character if a single character needed them.
 */
export function encodeRequest(body: JsonObject, texts = new LongTexts()): string | Buffer {
  if (!Object.values(body).some(isLongList) && !texts.areIn(body)) return stringifyJson(body);
  const pieces: (string | Buffer)[] = [];
  /** Punctuation and names, which go in front of the next value. */
  let lead = "";

  const add = (piece: string | Buffer) => {
    if (typeof piece === "string") pieces.push(lead + piece);
    else pieces.push(lead, piece);
    lead = "";
  };
  const write = (value: unknown, isSplit: boolean) => {
    const json = typeof value === "string" && texts.jsonOf(value);
    if (json) add(json);
    else if (typeof value === "string" && isHugeAndPlain(value)) {
      pieces.push(`${lead}"`, value);
      lead = '"';
    } else if (typeof value === "string" || (!isSplit && !texts.areIn(value))) lead += stringifyJson(value ?? null);
    else if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        lead += index ? "," : "[";
        write(item, false);
        if (isSplit) add("");
      }
      lead += "]";
    } else if (isObject(value)) {
      let separator = "{";
      for (const name in value) {
        if (value[name] === undefined) continue;
        lead += `${separator}${JSON.stringify(name)}:`;
        write(value[name], value === body && isLongList(value[name]));
        if (isSplit) add("");
        separator = ",";
      }
      lead += "}";
    }
  };
  write(body, true);
  add("");

  const bytes = Buffer.allocUnsafe(pieces.reduce((size, piece) => size + Buffer.byteLength(piece), 0));
  let written = 0;
  for (const piece of pieces)
    written += typeof piece === "string" ? bytes.write(piece, written) : piece.copy(bytes, written);
  return bytes;
}
