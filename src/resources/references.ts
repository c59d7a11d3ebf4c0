// Finds what a request names among the things that providers keep. It reads the body as it was sent, since a request
// that passes through holds more than the codecs understand.
import type { Format } from "../conversation/format.ts";
import { isObject, type JsonObject } from "../conversation/json.ts";
import { asObject, asObjects, asText } from "../conversation/loose.ts";

export interface Reference {
  id: string;
  /** The member that names it. */
  field: string;
  /**
   * - `upload`: a file or cache, such as keys make through the gateway.
   * - `hosted`: something in the operator's account, such as a vector store.
   * - `lookalike`: a link shaped like a Gemini file's address, on a host that is not Google's.
   */
  sort: "upload" | "hosted" | "lookalike";
  /** A provider's reply put it there, and the history only repeats it. */
  isOutput: boolean;
}

type Note = (sort: Reference["sort"], ids: unknown) => void;
/** What a member's name says about its value. A `user` member holds the user's own JSON, and is not entered. */
type Rule = "user" | "variables" | ((note: Note, value: unknown, holder: JsonObject) => void);

const GEMINI_FILE = /^(?:https?:\/\/[^/?#\\]+(?:\/[\w-]+)*\/v1[a-z0-9]*\/)?(files\/[\w-]+)$/;
const GOOGLE_HOST = /^generativelanguage\.googleapis\.com\.?$/;
const OUTPUT_TYPES = new Set<unknown>([
  "code_execution_output",
  "bash_code_execution_output",
  "code_interpreter_call",
  "shell_call",
]);

const upload: Rule = (note, value) => note("upload", value);
const hosted: Rule = (note, value) => note("hosted", value);
const link: Rule = (note, value) => noteLink(note, asText(isObject(value) ? value.url : value), "lookalike");

function noteLink(note: Note, text: string, elsewhere: Reference["sort"]): void {
  if (!text || text.startsWith("data:")) return;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const file = GEMINI_FILE.exec(text)?.[1];
  if (!url || GOOGLE_HOST.test(url.hostname)) {
    if (url || text.includes("files/")) note("upload", file ?? text);
  } else if (url.protocol !== "https:" && url.protocol !== "http:") note("hosted", text);
  else if (file) note(elsewhere, file);
}

const EVERYWHERE: Record<string, Rule> = {
  "file_id file_ids cached_content cachedContent": upload,
  "container_id vector_store_ids tunnel_id": hosted,
  container: (note, value) => note("hosted", isObject(value) ? value.id : value),
  prompt: (note, value) => note("hosted", asObject(value).id),
  "image_url file_url video_url audio_url": link,
  source: (note, value) => noteLink(note, asText(asObject(value).url), "lookalike"),
  // Mostly base64, but it is read as a link where it looks like one.
  file_data: (note, value) =>
    /^\w+:\/\//.test(asText(value).slice(0, 16)) && noteLink(note, asText(value), "lookalike"),
  skill_id: (note, value, { type }) =>
    (type === "anthropic" && /^[a-z-]+$/.test(asText(value))) || note("hosted", value),
  thread: (note, value) => note("hosted", asObject(value).previous_message_id),
  // Azure searches these with the resource's own identity.
  data_sources: (note, value) =>
    note(
      "hosted",
      asObjects(value).map(({ parameters }) => asObject(parameters).endpoint),
    ),
  "parameters arguments schema input_schema output_schema metadata client_metadata headers": "user",
  // These say where an answer came from, and no provider follows them.
  "annotations citations": "user",
};

const OPENAI: Record<string, Rule> = { ...EVERYWHERE, "results filters": "user", variables: "variables" };

const GEMINI: Record<string, Rule> = {
  cachedContent: upload,
  "fileUri gcsUri": (note, value) => noteLink(note, asText(value), "upload"),
  "fileSearchStoreNames datastore dataStore engine ragCorpus ragCorpora kmsKeyName": hosted,
  "promptTemplateName responseTemplateName apiKeySecretVersion apiKeySecret credentialSecret serviceAccount": hosted,
  "args response functionDeclarations responseSchema responseJsonSchema schema partMetadata labels headers": "user",
};

function byName(rules: Record<string, Rule>, spell = (name: string) => [name]): Map<string, Rule> {
  const entries = Object.entries(rules);
  return new Map(
    entries.flatMap(([names, rule]) =>
      names
        .split(" ")
        .flatMap(spell)
        .map((name) => [name, rule]),
    ),
  );
}

const RULES: Record<Format, Map<string, Rule>> = {
  chat: byName(OPENAI),
  responses: byName(OPENAI),
  messages: byName({ ...EVERYWHERE, "input input_examples": "user" }),
  gemini: byName(GEMINI, (name) => [name, name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)]),
};

export function findReferences(format: Format, value: unknown, found: Reference[] = []): Reference[] {
  visit(value, RULES[format], false, found);
  return found;
}

function visit(value: unknown, rules: Map<string, Rule>, isInOutput: boolean, found: Reference[]): void {
  if (Array.isArray(value)) for (const item of value) visit(item, rules, isInOutput, found);
  if (!isObject(value)) return;
  const isOutput = isInOutput || OUTPUT_TYPES.has(value.type);
  for (const field in value) {
    const rule = rules.get(field);
    if (rule === "user") continue;
    const member = value[field];
    if (typeof rule === "function") rule(noter(field, isOutput, found), member, value);
    // The names of a saved prompt's variables are the user's, but a value may be a file.
    if (typeof member === "object")
      visit(rule === "variables" ? Object.values(asObject(member)) : member, rules, isOutput, found);
  }
}

function noter(field: string, isOutput: boolean, found: Reference[]): Note {
  return (sort, ids) => {
    for (const id of [ids].flat()) if (id && typeof id === "string") found.push({ id, field, sort, isOutput });
  };
}
