import { useEffect, useEffectEvent, useState } from "react";

const LONGEST_WAIT_MS = 60_000;

export interface Data<T> {
  /** The last that arrived. It stays while the next loads, so that the page does not jump. */
  value?: T;
  error?: Error;
  reload(): void;
}

/** Loads now, whenever `identity` changes, and every `refreshMs` while the tab is in view. */
export function useData<T>(load: () => Promise<T>, identity: unknown = null, refreshMs = 0): Data<T> {
  const [state, setState] = useState<{ value?: T; error?: Error }>({});
  const [round, setRound] = useState(0);
  const loadLatest = useEffectEvent(load);
  const key = JSON.stringify([identity, round]);

  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    const run = async (isFirst: boolean) => {
      const started = performance.now();
      if (isFirst || !document.hidden) {
        await loadLatest().then(
          (value) => isCurrent && setState({ value }),
          (error: Error) => isCurrent && setState(({ value }) => ({ value: isFirst ? undefined : value, error })),
        );
      }
      // A slow search is repeated less often, so that an open tab never keeps the database busy.
      const wait = Math.max(refreshMs, Math.min((performance.now() - started) * 10, LONGEST_WAIT_MS));
      if (isCurrent && refreshMs) timer = window.setTimeout(run, wait, false);
    };
    run(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, refreshMs]);

  return { ...state, reload: () => setRound((count) => count + 1) };
}

/** Runs what a button or a form asks for, and keeps its failure to show. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  const run = (action: () => Promise<unknown>) => {
    setState({ isBusy: true });
    action().then(
      () => setState({}),
      (error: Error) => setState({ error }),
    );
  };
  return { ...state, run };
}
