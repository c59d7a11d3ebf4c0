import { useState } from "react";
import { session } from "../api.ts";

const kept = new Map<string, unknown>();
// Sign-in clears it too, since a stream that sign-out stops writes once more.
session.subscribe(() => kept.clear());

/** State that outlasts a visit to another page. It stays in memory only, and goes at sign-out. */
export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState((kept.get(name) as T | undefined) ?? initial);
  return [
    value,
    (next) => {
      kept.set(name, next);
      setValue(next);
    },
  ];
}
