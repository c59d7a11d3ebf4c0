/** Text from a file or a server, as one line that cannot steer the terminal. Servers quote keys in their errors. */
export function printable(text: string, key?: string): string {
  return (key ? text.replaceAll(key, "[key]") : text)
    .replace(/[\p{Cc}\s]+/gu, " ")
    .trim()
    .slice(0, 1000);
}
