// Loaded into each measured program, to say what it has used. The CPU time is that of all its threads.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { peakRss } from "./peak-memory.cjs";

let delays;

process.on("disconnect", () => process.exit());
process.on("message", (message) => {
  if (message === "watch") {
    delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    // The monitor reports a delay only between two of its own ticks.
    setTimeout(report, 5);
  } else if (delays) setTimeout(endWatch, 5);
  else report();
});

function endWatch() {
  delays.disable();
  report(delays.max / 1e6);
  delays = undefined;
}

function report(stallMs = 0) {
  const { user, system } = process.cpuUsage();
  process.send({ cpu: user + system, rss: process.memoryUsage.rss(), peakRss: peakRss(), stallMs });
}
