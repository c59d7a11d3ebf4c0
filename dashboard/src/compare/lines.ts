// JSON as lines that can each be marked.

/** A number that a double would change. */
export class Literal {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }

  /** A browser that shows a number's source can also write it. */
  toJSON(): unknown {
    return (JSON as JSON & { rawJSON(source: string): unknown }).rawJSON(this.source);
  }
}

export type Leaf = string | number | boolean | null | Literal;
export type Json = Leaf | Json[] | { [name: string]: Json };

export interface Line {
  /** Unique within one body. */
  id: string;
  depth: number;
  /** The names that lead here, without the places in lists. */
  path: string[];
  /** The names and brackets before the value. */
  lead: string;
  leaf?: Leaf;
  /** The brackets and comma after it. */
  tail: string;
  /** What became of the value, where that is known. */
  note?: string;
}

export function parse(text: string): Json {
  return JSON.parse(text, (_name, value, context?: { source?: string }) =>
    typeof value === "number" && context?.source && context.source.length > 15 && String(value) !== context.source
      ? new Literal(context.source)
      : value,
  );
}

export function membersOf(value: Json | undefined): Record<string, Json> {
  return value === undefined || isLeaf(value) || Array.isArray(value) ? {} : value;
}

function isLeaf(value: Json): value is Leaf {
  return value === null || typeof value !== "object" || value instanceof Literal;
}

type Place = Pick<Line, "id" | "depth" | "path" | "lead">;

export function linesOf(value: Json, place: Place = { id: "", depth: 0, path: [], lead: "" }, tail = ""): Line[] {
  if (isLeaf(value)) return [{ ...place, leaf: value, tail }];
  const { id, depth, path, lead } = place;
  const isList = Array.isArray(value);
  const [open, close] = isList ? ["[", "]"] : ["{ ", " }"];
  const placeOf = (name: string, index: number) => ({
    id: `${id}.${index}`,
    depth: depth + 1,
    path: isList ? path : [...path, name],
    lead: isList ? "" : `${name}: `,
  });
  const members = Object.entries(value);
  const [first] = members;
  if (!first) return [{ ...place, tail: (isList ? "[]" : "{}") + tail }];
  // Formats differ most in their wrappers, so a wrapper around one thing takes no lines of its own.
  if (members.length === 1) {
    const inner = placeOf(first[0], 0);
    return linesOf(first[1], { ...inner, depth, lead: lead + open + inner.lead }, close + tail);
  }
  return [
    { ...place, tail: open },
    ...members.flatMap(([name, member], index) =>
      linesOf(member, placeOf(name, index), index < members.length - 1 ? "," : ""),
    ),
    { id: `${id}/`, depth, path, lead: "", tail: close.trim() + tail },
  ];
}
