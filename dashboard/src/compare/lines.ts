// JSON as lines that can each be marked.

/** A number that a double would change. */
export class Literal {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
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
  /** The member's name, where the line starts with one. */
  name?: string;
  leaf?: Leaf;
  /** Brackets and commas. */
  punctuation: string;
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

export function sourceOf(leaf: Leaf): string {
  return leaf instanceof Literal ? leaf.source : JSON.stringify(leaf);
}

type Place = Pick<Line, "id" | "depth" | "path" | "name">;

export function linesOf(value: Json, place: Place = { id: "", depth: 0, path: [] }, comma = ""): Line[] {
  if (isLeaf(value)) return [{ ...place, leaf: value, punctuation: comma }];
  const isList = Array.isArray(value);
  const [open, close] = isList ? ["[", "]"] : ["{", "}"];
  const members = Object.entries(value);
  if (members.length === 0) return [{ ...place, punctuation: open + close + comma }];
  const { id, depth, path } = place;
  const inner = members.flatMap(([name, member], index) =>
    linesOf(
      member,
      {
        id: `${id}.${index}`,
        depth: depth + 1,
        path: isList ? path : [...path, name],
        name: isList ? undefined : name,
      },
      index < members.length - 1 ? "," : "",
    ),
  );
  return [{ ...place, punctuation: open }, ...inner, { id: `${id}/`, depth, path, punctuation: close + comma }];
}

export function textOf(lines: Line[]): string {
  const write = ({ depth, name, leaf, punctuation }: Line) =>
    "  ".repeat(depth) +
    (name === undefined ? "" : `${JSON.stringify(name)}: `) +
    (leaf === undefined ? "" : sourceOf(leaf)) +
    punctuation;
  return lines.map(write).join("\n");
}
