import * as z from "zod/mini";
import { invalidRequest } from "../../conversation/errors.ts";
import { idByPosition } from "../../conversation/ids.ts";
import { type JsonObject, stringifyJson } from "../../conversation/json.ts";
import { asText } from "../../conversation/loose.ts";
import { mapSome } from "../../conversation/map-some.ts";
import {
  type AssistantPart,
  assistantTurnOf,
  type CallPart,
  callsOf,
  type MediaPart,
  type ResultPart,
  type TextPart,
  type Turn,
  textPart,
} from "../../conversation/turns.ts";
import { kindOf, mediaTypeOfName } from "../media.ts";
import { anyObject, anyText, check, optionalText, type Reading } from "../reading.ts";
import { camelCased, message, messages } from "./protobuf.ts";
import { isPlaceholder } from "./signatures.ts";

const ORIGIN = "gemini:google";
const GOOGLE_FILE = /^(?:gs:\/\/|files\/|https?:\/\/[^/]+\/(?:.*\/)?v1[a-z0-9]*\/files\/)/;

const content = z.object({ role: optionalText, parts: z.nullish(messages) });
const inlineData = message({ mimeType: anyText, data: anyText });
const fileData = message({ mimeType: optionalText, fileUri: anyText });
const functionCall = z.object({ id: optionalText, name: anyText, args: z.nullish(anyObject) });
const functionResponse = z.object({
  id: optionalText,
  name: anyText,
  response: z.nullish(anyObject),
  parts: z.nullish(messages),
});

/** Reads `systemInstruction` and `contents` into turns. */
export class Contents {
  readonly turns: Turn[] = [];
  private readonly reading: Reading;
  private unanswered = new Unanswered([]);

  constructor(reading: Reading) {
    this.reading = reading;
  }

  readSystem(instruction: JsonObject | string): void {
    const given =
      typeof instruction === "string"
        ? [{ text: instruction }]
        : check(content, instruction, "systemInstruction").parts;
    const parts = given?.map((part, index) =>
      textPart(check(anyText, part.text, `systemInstruction.parts[${index}].text`)),
    );
    if (parts?.length) this.turns.push({ role: "system", parts });
  }

  readContents(contents: JsonObject[]): void {
    for (const [index, raw] of contents.entries()) {
      const path = `contents[${index}]`;
      const fields = check(content, raw, path);
      const role = fields.role?.toLowerCase() || "user";
      const parts = (fields.parts ?? []).map(camelCased);
      if (role === "model") this.readModel(parts, path);
      else if (role === "user" || role === "function" || role === "tool") this.readUser(parts, path);
      else throw invalidRequest(`${path}.role`, "expected user or model.");
    }
    this.endModelTurn();
  }

  private readUser(parts: JsonObject[], path: string): void {
    this.endModelTurn();
    const read = (part: JsonObject, at: string) =>
      part.functionResponse ? this.readResult(part.functionResponse, at) : this.readInput(part, at);
    this.turns.push({
      role: "user",
      parts: mapSome(parts, (part, index) => read(part, `${path}.parts[${index}]`)),
    });
  }

  private readInput(part: JsonObject, path: string): TextPart | MediaPart | undefined {
    if (part.text !== undefined && part.text !== null) return textPart(check(anyText, part.text, `${path}.text`));
    if (part.inlineData) {
      const { mimeType, data } = check(inlineData, part.inlineData, `${path}.inlineData`);
      // Google's Python SDK writes the URL-safe alphabet, which other vendors refuse.
      const standard = data.includes("-") || data.includes("_") ? Buffer.from(data, "base64").toString("base64") : data;
      return { type: "media", kind: kindOf(mimeType), source: { type: "base64", mediaType: mimeType, data: standard } };
    }
    if (!part.fileData) {
      return this.reading.nativeOnly(path, `a part with ${Object.keys(part).join(" and ") || "no data"}`);
    }
    const { mimeType, fileUri } = check(fileData, part.fileData, `${path}.fileData`);
    const mediaType = mimeType ?? mediaTypeOfName(fileUri);
    const source = GOOGLE_FILE.test(fileUri)
      ? { type: "file" as const, vendor: "google", id: fileUri }
      : { type: "url" as const, url: fileUri, mediaType };
    return { type: "media", kind: kindOf(mediaType ?? "video"), source };
  }

  private readResult(raw: unknown, partPath: string): ResultPart {
    const path = `${partPath}.functionResponse`;
    const { id, name, response, parts } = check(functionResponse, raw, path);
    const call = this.unanswered.take(id ?? "", name);

    const [only, second] = Object.keys(response ?? {});
    const value = !second && (only === "output" || only === "error") ? response?.[only] : (response ?? {});
    const media = mapSome(parts ?? [], (part, index) => this.readInput(camelCased(part), `${path}.parts[${index}]`));
    const text = textPart(typeof value === "string" ? value : stringifyJson(value));
    return {
      type: "result",
      callId: call?.id ?? id ?? name,
      parts: [text, ...media],
      isError: (only === "error" && !second) || undefined,
    };
  }

  /** SDKs keep one content for each streamed chunk, so model contents in a row are one turn, and their texts one text. */
  private readModel(parts: JsonObject[], path: string): void {
    const turn = assistantTurnOf(this.turns);
    for (const [index, raw] of parts.entries()) {
      const part = this.readOutput(raw, `${path}.parts[${index}]`);
      const signature = raw.thoughtSignature;
      const isGoogles = signature && !this.reading.takeCarrier(turn, signature) && !isPlaceholder(signature);
      if (isGoogles && part.type !== "opaque") part.native = { origin: ORIGIN, data: { signature } };
      const previous = turn.parts.at(-1);
      if (part.type === "text" && previous?.type === "text" && !(part.native && previous.native)) {
        previous.text += part.text;
        previous.native ??= part.native;
      } else if (part.type !== "text" || part.text || part.native) turn.parts.push(part);
    }
  }

  private readOutput(part: JsonObject, path: string): AssistantPart {
    if (part.functionCall) {
      const { id, name, args } = check(functionCall, part.functionCall, `${path}.functionCall`);
      return { type: "call", id: id ?? "", name, input: stringifyJson(args ?? {}) };
    }
    if (part.thought) return { type: "reasoning", text: asText(part.text) };
    if (part.executableCode || part.codeExecutionResult || part.toolCall || part.toolResponse) {
      return { type: "opaque", native: { origin: ORIGIN, data: part } };
    }
    return this.readInput(part.inlineData || part.fileData ? part : { text: part.text ?? "" }, path) ?? textPart("");
  }

  /** Carriers are opened before the responses are read, since they can hold ids that the client did not keep. */
  private endModelTurn(): void {
    const last = this.turns.at(-1);
    if (last?.role !== "assistant") return;
    this.reading.restore();
    const calls = callsOf(last.parts);
    for (const [index, call] of calls.entries()) call.id ||= idByPosition(this.turns.length, index);
    this.unanswered = new Unanswered(calls);
  }
}

/** The calls of one model turn that have no response yet. A response finds its call by id, or else by name and order. */
class Unanswered {
  private readonly byId = new Map<string, CallPart>();
  /** The last call first. */
  private readonly byName = new Map<string, CallPart[]>();
  private readonly answered = new Set<CallPart>();

  constructor(calls: readonly CallPart[]) {
    for (const call of calls.toReversed()) {
      this.byId.set(call.id, call);
      const namesakes = this.byName.get(call.name) ?? [];
      namesakes.push(call);
      this.byName.set(call.name, namesakes);
    }
  }

  take(id: string, name: string): CallPart | undefined {
    const nextByName = () => this.byName.get(name)?.pop();
    let call = this.byId.get(id) ?? nextByName();
    while (call && this.answered.has(call)) call = nextByName();
    if (call) this.answered.add(call);
    return call;
  }
}
