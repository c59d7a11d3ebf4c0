// The entry of the bundle that holds `dragoman convert` alone.
import { defineConvert } from "./convert.ts";
import { program, runProgram } from "./program.ts";

defineConvert(program.command("convert"));
void runProgram();
