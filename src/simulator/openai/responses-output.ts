import { eventFrame, type Stream } from "../call.ts";
import type { Generated } from "../generate.ts";
import { type JsonObject, list, newId, pieces } from "../values.ts";
import { errorObject } from "./errors.ts";
import { contentSeal, type ResponsesRequest } from "./responses-request.ts";

type Event = [name: string, fields?: JsonObject];

/** An output item: finished, as it is first announced, and the events in between. */
interface Written {
  item: JsonObject & { id: string };
  added: JsonObject;
  events: Event[];
}

function streamed(name: string, field: string, text: string, common: JsonObject = {}): Event[] {
  return [
    ...pieces(text).map((delta): Event => [`${name}.delta`, { ...common, delta }]),
    [`${name}.done`, { ...common, [field]: text }],
  ];
}

export function write({ call, body, tools }: ResponsesRequest, block: Generated, status: string): Written {
  const { text } = block;
  if (block.type === "call" && block.name === "tool_search" && tools.some(({ type }) => type === "tool_search")) {
    const search = { type: "tool_search_call", execution: "client", call_id: newId("call_"), arguments: block.input };
    return { item: { id: newId("tsc_", 48), ...search, status }, added: { status: "in_progress" }, events: [] };
  }
  switch (block.type) {
    case "reasoning":
    case "redacted": {
      const id = newId("rs_", 48);
      const summary = block.type === "reasoning" && body.reasoning?.summary ? [{ type: "summary_text", text }] : [];
      const at = { summary_index: 0 };
      return {
        item: { id, type: "reasoning", summary, encrypted_content: contentSeal.sign(call, { id }) },
        // As at OpenAI, the announced content is not the final one.
        added: { summary: [], encrypted_content: newId("gAAAAA") },
        events: summary.flatMap((part): Event[] => [
          ["reasoning_summary_part.added", { ...at, part: { ...part, text: "" } }],
          ...streamed("reasoning_summary_text", "text", text, at),
          ["reasoning_summary_part.done", { ...at, part }],
        ]),
      };
    }
    case "call": {
      const [type, prefix, field] = block.custom
        ? ["custom_tool_call", "ctc_", "input"]
        : ["function_call", "fc_", "arguments"];
      const { name, namespace, id: call_id = newId("call_") } = block;
      return {
        item: { id: newId(prefix, 48), type, status, call_id, name, namespace, [field]: text },
        added: { status: "in_progress", [field]: "" },
        events: streamed(`${type}_${field}`, field, text),
      };
    }
    case "search": {
      const action = {
        type: "search",
        query: text,
        queries: [text],
        sources: body.include?.includes("web_search_call.action.sources")
          ? block.sources.map(({ url }) => ({ type: "url", url }))
          : undefined,
      };
      return {
        item: { id: newId("ws_", 48), type: "web_search_call", status, action },
        added: { status: "in_progress", action: undefined },
        events: [["web_search_call.in_progress"], ["web_search_call.searching"], ["web_search_call.completed"]],
      };
    }
    default:
      return writeMessage(block, status);
  }
}

function writeMessage(block: Generated & { type: "text" | "refusal" }, status: string): Written {
  const { text } = block;
  const at = { content_index: 0 };
  const spoken = block.type === "text" ? block : undefined;
  const annotations = list(spoken?.citations).map((source) => ({
    type: "url_citation",
    ...source,
    start_index: 0,
    end_index: text.length,
  }));
  const part = spoken ? { type: "output_text", annotations, logprobs: [], text } : { type: "refusal", refusal: text };
  const inner = spoken
    ? streamed("output_text", "text", text, { ...at, logprobs: [] })
    : streamed("refusal", "refusal", text, at);
  const cited = annotations.map(
    (annotation, annotation_index): Event => ["output_text.annotation.added", { ...at, annotation_index, annotation }],
  );
  return {
    item: { id: newId("msg_", 48), type: "message", status, role: "assistant", phase: spoken?.phase, content: [part] },
    added: { status: "in_progress", content: [] },
    events: [
      [
        "content_part.added",
        { ...at, part: { ...part, ...(spoken ? { text: "", annotations: [] } : { refusal: "" }) } },
      ],
      ...inner.toSpliced(-1, 0, ...cited),
      ["content_part.done", { ...at, part }],
    ],
  };
}

export function writeCompaction({ call }: ResponsesRequest, summary: string): Written {
  const id = newId("cmp_", 48);
  return {
    item: { id, type: "compaction", encrypted_content: contentSeal.sign(call, { id, summary }) },
    added: {},
    events: [],
  };
}

export function streamOf(response: JsonObject, written: Written[]): Stream {
  let sequence = 0;
  const frame = (name: string, fields: JsonObject) =>
    eventFrame(`response.${name}`, { sequence_number: sequence++, ...fields });
  const begun = {
    ...response,
    status: "in_progress",
    completed_at: null,
    incomplete_details: null,
    output: [],
    usage: null,
  };
  return {
    opening: [frame("created", { response: begun }), frame("in_progress", { response: begun })],
    content: written.flatMap(({ item, added, events }, output_index) => [
      frame("output_item.added", { output_index, item: { ...item, ...added } }),
      ...events.map(([name, fields]) => frame(name, { item_id: item.id, output_index, ...fields })),
      frame("output_item.done", { output_index, item }),
    ]),
    closing: [frame(String(response.status), { response })],
    failure(failure, sent) {
      const error = errorObject(failure);
      const failed = {
        ...begun,
        status: "failed",
        error: { code: error.code ?? "server_error", message: error.message },
      };
      return (
        eventFrame("error", { sequence_number: sent, error }) +
        eventFrame("response.failed", { sequence_number: sent + 1, response: failed })
      );
    },
  };
}
