// How a response is laid out in its row.
import { createHash } from "node:crypto";
import { type JsonObject, parseJson, parseObject, stringifyJson } from "../conversation/json.ts";
import { asObjects, asText } from "../conversation/loose.ts";
import type { ResponseRow } from "../store/areas/responses.ts";

/** The members that clients send again with every turn. A chain holds each large value once. */
const REPEATED_MEMBERS = ["tools", "instructions", "text"];
const LONGEST_INLINE = 128;
const LONGEST_ITEM_ID = 256;

/** Members that a row leaves out while they have these values. Stored rows rely on this list, so it never changes. */
const USUAL: JsonObject = {
  object: "response",
  previous_response_id: null,
  instructions: null,
  tool_choice: "auto",
  parallel_tool_calls: true,
  truncation: "disabled",
  temperature: 1,
  top_p: 1,
  presence_penalty: 0,
  frequency_penalty: 0,
  top_logprobs: 0,
  max_output_tokens: null,
  max_tool_calls: null,
  store: true,
  background: false,
  safety_identifier: null,
  prompt_cache_key: null,
  error: null,
  incomplete_details: null,
  service_tier: "default",
};

/** A value in the `shared` column of this row or of an ancestor's. */
export type Share = [digest: string, responseId: string];

/** A conversation as it was when a response read it. */
export interface ConversationMark {
  id: string;
  /** The position of its last item. */
  end: number;
}

/** What a continuation or a reader must know of a response, beyond its items. */
export interface Setup {
  /** As the client named it. */
  model: string;
  isWarmUp?: boolean;
  /** Its events are stored, so that a client can resume its stream. */
  hasEvents?: boolean;
  conversation?: ConversationMark;
  /** The ids that its input items came with. */
  inputIds?: string[];
  /** By the name of the response's member. `declared` is the tools as the model was given them. */
  shares?: Record<string, Share>;
}

/** A stored turn in memory. It never changes. */
export interface Step {
  id: string;
  parentId: string | null;
  setup: Setup;
  items: JsonObject[];
  compactions: JsonObject[];
  size: number;
}

export function readItems(json: string): JsonObject[] {
  return asObjects(parseJson(json));
}

export function readSetup({ setup }: Pick<ResponseRow, "setup">): Setup {
  return JSON.parse(setup);
}

export function stepOf(
  row: Pick<ResponseRow, "id" | "parent_id" | "status" | "setup" | "input" | "output">,
  input: readonly JsonObject[] = readItems(row.input),
  output = readItems(row.output),
): Step {
  const size = Buffer.byteLength(row.input) + Buffer.byteLength(row.output);
  return {
    id: row.id,
    parentId: row.parent_id,
    setup: readSetup(row),
    items: turnItems(input, output, row.status),
    compactions: compactionsIn(output),
    size,
  };
}

export function compactionsIn(output: readonly JsonObject[]): JsonObject[] {
  return output.filter(({ type }) => type === "compaction");
}

/** What a turn adds to the history. Reasoning that was cut off before it led to anything would be refused. */
export function turnItems(input: readonly JsonObject[], output: JsonObject[], status: unknown): JsonObject[] {
  const end = status === "completed" ? output.length : output.findLastIndex(({ type }) => type !== "reasoning") + 1;
  return input.filter(({ type }) => type !== "compaction_trigger").concat(output.slice(0, end));
}

/** The columns that hold a response object. `earlier` is its chain, whose large members it shares. */
export function packResponse(response: JsonObject, setup: Setup, declared: unknown, earlier: readonly Step[]) {
  const id = asText(response.id);
  const head: JsonObject = {};
  for (const name in response) if (name !== "output" && response[name] !== USUAL[name]) head[name] = response[name];
  const shares: Record<string, Share> = {};
  const own = new Map<string, string>();
  const share = (name: string, json: string) => {
    const digest = createHash("sha256").update(json).digest("base64url").slice(0, 22);
    const known = earlier.findLast((step) => step.setup.shares?.[name]?.[0] === digest)?.setup.shares?.[name];
    shares[name] = known ?? [digest, id];
    if (!known) own.set(digest, `"${digest}":${json}`);
  };
  for (const name of REPEATED_MEMBERS) {
    const json = stringifyJson(response[name] ?? null);
    if (json.length <= LONGEST_INLINE) continue;
    share(name, json);
    head[name] = undefined;
  }
  if (declared) share("declared", stringifyJson(declared));
  return {
    status: asText(response.status),
    setup: JSON.stringify({ shares, ...setup }),
    output: stringifyJson(response.output ?? []),
    head: stringifyJson(head),
    shared: `{${[...own.values()].join(",")}}`,
  };
}

/** The response object of a row. `members` are its shared ones. */
export function unpackResponse(row: ResponseRow, members: JsonObject): JsonObject {
  const response: JsonObject = {
    id: row.id,
    ...USUAL,
    ...parseObject(row.head),
    ...members,
    output: readItems(row.output),
  };
  if (response.status === row.status) return response;
  const message = "The gateway stopped while this response was running. It was not run again.";
  return { ...response, status: row.status, error: { code: "server_error", message } };
}

/** The ids under which these items can be referred to. */
export function itemIdsOf(...lists: (readonly JsonObject[])[]): string[] {
  const ids = new Set<string>();
  for (const items of lists) for (const { id } of items) if (id) ids.add(asText(id));
  return [...ids].filter((id) => id && id.length <= LONGEST_ITEM_ID);
}
