import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };

export const program = new Command("dragoman")
  .description("A gateway between the OpenAI, Anthropic and Gemini APIs.")
  .version(manifest.version)
  .showHelpAfterError("Add --help to see what the command takes.");

export async function runProgram(): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
