// What the simulated model says.

export const ANSWER = "C’est fait ✅ 完成";

const thought = (text) => ({ type: "reasoning", text });

/** Calls the offered tool with this name, whatever namespace and shape it reached the provider in. */
export function call(name: string, input: unknown) {
  return ({ tools }) => {
    const tool = tools.find((each) => each.name === name || each.name.endsWith(`__${name}`));
    if (!tool) return { type: "text", text: `No ${name} among: ${tools.map((each) => each.name).join(", ")}` };
    const isWrapped = typeof input === "string" && !tool.custom;
    const { name: offered, namespace, custom } = tool;
    return { type: "call", name: offered, namespace, custom, input: isWrapped ? { input } : input };
  };
}

export const say = (text: string) => () => ({ type: "text", text });

/** Runs a command through Codex's shell function, or through its JavaScript tool where it offers only that. */
export const codexShell = (cmd: string) => (view) =>
  view.tools.some(({ name }) => name.endsWith("exec_command"))
    ? call("exec_command", { cmd })(view)
    : call("exec", `text((await tools.exec_command(${JSON.stringify({ cmd })})).output);`)(view);

/** A step whose usage says that the prompt was this long. */
export const usingTokens = (input: number, ...makers) =>
  Object.assign(makers, { usage: { input, cacheRead: 0, cacheWrite: 0 } });

/** A script of one reply for each step, with reasoning first where the request has it on. A step is a block's maker, or a list of them. */
export function steps(...replies) {
  let taken = 0;
  return (view) => {
    const step = replies[taken++] ?? say("One request too many.");
    const thoughts = view.reasons ? [thought(`Étape ${taken}: 先想一想。`)] : [];
    return { blocks: [...thoughts, ...[step].flat().map((make) => make(view))], usage: step.usage };
  };
}

export const SOURCE = { url: "https://example.com/grüße", title: "Greetings of the world" };

/** A reply that searches the web, if the request lets it. */
export const SEARCH = [
  ({ webSearch }) => (webSearch ? { type: "search", query: "greetings", sources: [SOURCE] } : say("No search.")()),
  () => ({ type: "text", text: "In Bavaria they say Grüß dich.", citations: [SOURCE] }),
];
