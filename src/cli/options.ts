// Options that several commands take.
import { Option } from "commander";
import { FORMATS } from "../conversation/format.ts";

export function configOption(description = "the settings file"): Option {
  return new Option("-c, --config <file>", `${description} (default: dragoman.yaml, if there is one)`);
}

export function formatOption(flags: string, description: string): Option {
  return new Option(flags, description).choices(FORMATS);
}
