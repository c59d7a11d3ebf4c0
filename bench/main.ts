// Builds the gateway, then runs each scenario in a process of its own. docs/performance.md describes the method.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus } from "node:os";
import { DIST, NODE_VERSION, names, options, ROOT } from "./harness/options.ts";
import { CAN_PIN, onCore, succeeds } from "./harness/program.ts";
import { PORTKEY } from "./harness/rig.ts";
import { commands, convert, library } from "./scenarios/commands.ts";
import { headline, latency, matrix, paced } from "./scenarios/generation.ts";
import { ledger } from "./scenarios/ledger.ts";
import { resources, uploads } from "./scenarios/resources.ts";
import { footprint, metrics, postgres, streams } from "./scenarios/service.ts";
import { sockets, stored } from "./scenarios/state.ts";

interface Scenario {
  run(): Promise<void>;
  about: string;
  beside?: "portkey" | "postgres";
}

const SCENARIOS: Record<string, Scenario> = {
  headline: { run: headline, about: "small requests, agent turns and paced streams (the default)", beside: "portkey" },
  matrix: { run: matrix, about: "every pair, in three sizes, plain and streamed, in ASCII and Chinese" },
  paced: { run: paced, about: "paced streams on every pair", beside: "portkey" },
  latency: { run: latency, about: "the time added at one connection", beside: "portkey" },
  footprint: { run: footprint, about: "idle memory and the time to start", beside: "portkey" },
  streams: { run: streams, about: "5,000 streams at once, and clients that stop reading" },
  metrics: { run: metrics, about: "what the metrics add" },
  postgres: { run: postgres, about: "PostgreSQL beside SQLite", beside: "postgres" },
  ledger: { run: ledger, about: "requests, reports, dashboard pages and the admin API over a million rows" },
  stored: { run: stored, about: "stored responses and their chains" },
  sockets: { run: sockets, about: "the WebSocket, busy and idle" },
  resources: { run: resources, about: "counting and embeddings" },
  uploads: { run: uploads, about: "a large file and a 20 MB image" },
  commands: { run: commands, about: "the commands, from start to exit" },
  convert: { run: convert, about: "converting 1 GB of histories" },
  library: { run: library, about: "the library's functions" },
};

const HELP = `Usage: npm run bench -- [SCENARIO...] [OPTION...]

${Object.entries(SCENARIOS)
  .map(([name, { about }]) => `  ${name.padEnd(15)}${about}`)
  .join("\n")}

  --all          run every scenario
  --quick        fewer rows, shorter rounds and smaller inputs: a check, not a measurement
  --node PATH    the Node that runs the gateway, the relay and Portkey
  --dist DIR     measure this build, and make none
  --profile DIR  write each program's CPU profile there`;

const ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
const WITH_POSTGRES = [`${ROOT}/scripts/with-postgres.sh`];

function runAll(chosen: string[]): void {
  if (!options.dist) execFileSync("npm", ["run", "build", "--", "--outdir", DIST], { cwd: ROOT });
  console.log(`Node ${NODE_VERSION}, ${cpus()[0]?.model}, ${CAN_PIN ? "pinned to cores" : "not pinned to cores"}.`);
  for (const name of chosen) {
    const beside = SCENARIOS[name]?.beside;
    const isIsolated = beside === "portkey" && preparePortkey();
    const [command = "", ...args] = [
      ...(isIsolated ? ONLY_LOOPBACK : beside === "postgres" ? WITH_POSTGRES : []),
      ...[...onCore(1), process.execPath, ...process.execArgv, ...process.argv.slice(1), `--scenario=${name}`],
      ...(isIsolated ? ["--isolated"] : []),
    ];
    if (spawnSync(command, args, { stdio: "inherit" }).status === 0) continue;
    console.error(`\nThe scenario ${name} failed.`);
    process.exitCode = 1;
  }
}

function preparePortkey(): boolean {
  if (!succeeds([...ONLY_LOOPBACK, "true"])) {
    console.log("\nPortkey is left out: it listens on every interface, and no network namespace can be made here.");
    return false;
  }
  if (!existsSync(PORTKEY)) execFileSync("npm", ["ci"], { cwd: import.meta.dirname });
  return true;
}

if (options.scenario) {
  await SCENARIOS[options.scenario]?.run();
  process.exit();
} else if (options.help) console.log(HELP);
else if (names.some((name) => !Object.hasOwn(SCENARIOS, name))) {
  console.error(`There is no such scenario.\n\n${HELP}`);
  process.exitCode = 1;
} else runAll(options.all ? Object.keys(SCENARIOS) : names.length ? names : ["headline"]);
