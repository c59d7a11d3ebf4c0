// Histories of the shapes on which careless rules take time that grows with the square. SIZE makes them larger.
import { expect, test } from "vitest";
import { FORMATS } from "../../src/index.ts";
import { calling, converted, result, user } from "./support.ts";

const SIZE = Number(process.env.SIZE ?? 5000);
const ids = Array.from({ length: SIZE }, (_, index) => `call_${index}`);

const HISTORIES = {
  rounds: [user("a"), ...ids.flatMap((id) => [calling(id), result(id)])],
  "calls in one round": [user("a"), calling(...ids), ...ids.map((id) => result(id))],
};

test.each(FORMATS.flatMap((to) => Object.keys(HISTORIES).map((kind) => [kind, to])))(
  "a history of very many %s converts whole to %s",
  (kind, to) => {
    const there = converted({ messages: HISTORIES[kind] }, { to });
    const { messages } = converted(there, { from: to, to: "chat" });
    expect(messages.filter(({ role }) => role === "tool")).toHaveLength(SIZE);
  },
);
