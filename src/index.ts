export { FORMATS, type Format } from "./conversation/format.ts";
