import { FORMATS, type Format } from "../../conversation/format.ts";
import { Endpoint, type EndpointOptions, Fault } from "./endpoint.ts";
import { NotOffered, Steps } from "./steps.ts";

const STEPS = [
  ["accepted formats", "acceptedFormats"],
  ["plain text", "plainText"],
  ["result path", "resultPath"],
  ["tool schema", "toolSchema"],
  ["tool round", "toolRound"],
  ["stream", "stream"],
  ["stored response", "storedResponse"],
] as const;

export interface StepResult {
  step: string;
  status: "passed" | "failed" | "skipped";
  detail: string;
  fix?: string;
}

export interface FormatReport {
  format: Format;
  status: StepResult["status"];
  steps: StepResult[];
}

/** Runs the checklist in each format. Without `formats`, those that the model does not list are skipped. */
export async function checkEndpoint(
  options: EndpointOptions & { formats?: readonly Format[] },
  onReport?: (report: FormatReport) => void,
): Promise<{ passed: boolean; formats: FormatReport[] }> {
  const endpoint = new Endpoint(options);
  const formats: FormatReport[] = [];
  try {
    for (const format of options.formats ?? FORMATS) {
      const report = await checkFormat(endpoint, format, options.formats !== undefined);
      formats.push(report);
      onReport?.(report);
    }
  } finally {
    await endpoint.close();
  }
  const has = (status: string) => formats.some((report) => report.status === status);
  return { passed: has("passed") && !has("failed"), formats };
}

async function checkFormat(endpoint: Endpoint, format: Format, isRequired: boolean): Promise<FormatReport> {
  const steps = new Steps(endpoint, format);
  const report: FormatReport = { format, status: "passed", steps: [] };
  for (const [step, method] of STEPS) {
    try {
      const remark = report.status === "passed" ? await steps[method]() : undefined;
      const excuse = report.status === "passed" ? "only Responses stores them" : "";
      report.steps.push({ step, status: remark ? "passed" : "skipped", detail: remark ?? excuse });
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      report.status = error instanceof NotOffered && !isRequired ? "skipped" : "failed";
      const [detail, fix] = [endpoint.printable(error.message), endpoint.printable(error.fix)];
      report.steps.push({ step, status: report.status, detail, fix });
    }
  }
  return report;
}
