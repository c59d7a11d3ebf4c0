/** Lets callers share runs of a task. Each caller gets a run that starts after its call. */
export function coalesced(task: () => Promise<void>): () => Promise<void> {
  let last: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= last.then(() => {
      next = undefined;
      return task();
    });
    last = next.catch(() => {});
    return next;
  };
}
