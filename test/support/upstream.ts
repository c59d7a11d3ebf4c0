const HISTORY_FIELDS = { chat: "messages", responses: "input", messages: "messages", gemini: "contents" };

/** A request as a prompt cache sees it: what stays fixed, and the list that grows. Cache marks may move. */
export function promptOf({ format, body }) {
  const bare = JSON.parse(JSON.stringify(body, (name, value) => (name === "cache_control" ? undefined : value)));
  const { [HISTORY_FIELDS[format]]: history, ...fixed } = bare;
  return { fixed, history };
}
