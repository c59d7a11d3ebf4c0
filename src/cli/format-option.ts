import { Option } from "commander";
import { FORMATS } from "../conversation/format.ts";

export function formatOption(flags: string, description: string): Option {
  return new Option(flags, description).choices(FORMATS);
}
