/** Maps, and leaves out what comes to undefined. `flatMap` can do that too, but V8 runs it several times as slowly. */
export function mapSome<T, Result>(items: readonly T[], map: (item: T, index: number) => Result | undefined): Result[] {
  return items.map(map).filter((result) => result !== undefined);
}
