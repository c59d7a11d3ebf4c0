// The page and its filters are in the URL's fragment, so every view can be linked to and the server has one page.
import { useSyncExternalStore } from "react";

export type Query = Record<string, string | number | undefined>;

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export function link(page: string, query?: Query): string {
  return withQuery(`#/${page}`, query);
}

function subscribe(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function usePlace() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [path = "", search] = hash.slice(2).split("?");
  const [page = "", id] = path.split("/");
  const query: Record<string, string | undefined> = Object.fromEntries(new URLSearchParams(search));
  return { page, id, query, setQuery: (changes: Query) => location.replace(link(path, { ...query, ...changes })) };
}
