// Writes values so that a shell or a TOML parser reads them as plain text.
import { KEY_VARIABLE } from "./connection.ts";

/** Those that are undefined are left out. */
type Values = Record<string, string | number | boolean | undefined>;

export function shellExports(values: Values): string[] {
  return stated(values).map(([name, value]) => `export ${name}='${String(value).replaceAll("'", `'\\''`)}'`);
}

export function keyExport(name: string, key: string | undefined): string[] {
  return key === undefined ? [`export ${name}="$${KEY_VARIABLE}"`] : shellExports({ [name]: key });
}

/** JSON's strings are TOML's too, except that TOML also wants DEL escaped. */
export function tomlPairs(values: Values): string[] {
  return stated(values).map(([name, value]) => `${name} = ${JSON.stringify(value).replaceAll("\x7f", "\\u007f")}`);
}

function stated(values: Values) {
  return Object.entries(values).filter(([, value]) => value !== undefined);
}
