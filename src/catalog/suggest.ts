import { distance } from "fastest-levenshtein";

const LONGEST_COMPARED = 128;

/** The known names that may have been meant, nearest first. Ties keep their order. */
export function nearestNames(name: string, known: Iterable<string>): string[] {
  if (name.length > LONGEST_COMPARED) return [];
  const typed = name.toLowerCase();
  const tolerance = Math.max(2, typed.length / 3);
  return Array.from(known, (candidate) => {
    const lower = candidate.toLowerCase();
    const edits = distance(typed, lower);
    return { candidate, edits: typed.length >= 3 && lower.includes(typed) ? Math.min(edits, tolerance) : edits };
  })
    .filter(({ edits }) => edits <= tolerance)
    .sort((a, b) => a.edits - b.edits)
    .map(({ candidate }) => candidate);
}
