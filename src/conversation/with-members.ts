/**
 * Like `{ ...object, ...members }`, for code that runs on every request. On Node 20 a literal that starts with a
 * spread and then adds members makes a new hidden class each time, which slows it and all that reads the result.
 */
export function withMembers<T extends object, Members extends object>(object: T, members: Members): T & Members {
  return Object.assign({}, object, members);
}
